#include "plan/checks.h"

#include <inttypes.h>

#include "base/text.h"

enum { MOST_CHECKED_NODES = 256 }; /* for one extent */

static bool differ(int64_t a, int64_t b) {
    return a != b && a != UNKNOWN_EXTENT && b != UNKNOWN_EXTENT;
}

/* Follows an extent back through its arithmetic, and through variables and parameters that only
 * pass it on. Remainders and masks end the search, since a hash may wrap on purpose. */
static void check_exact(Arena *arena, const Facts *facts, const Node *value, const char *of,
                        int *budget) {
    if (--*budget < 0)
        return;
    if (value->op == OP_ARGUMENT && facts->caller)
        check_exact(arena, facts->caller, facts->call->arguments[value->number], of, budget);
    if (value->op == OP_GET && value->target->count && !value->target->is_assigned)
        check_exact(arena, facts, value->target->arguments[0], of, budget);
    if (!op_is(value->op, SCALES))
        return;
    Scalar arguments[3] = {0};
    bool is_known = true;
    for (int i = 0; i < value->count; i++) {
        arguments[i].whole = facts->of(facts->context, value->arguments[i]);
        is_known &= arguments[i].whole != UNKNOWN_EXTENT;
        bool matters = value->op != OP_SELECT || (is_known && i == 1 + !arguments[0].whole);
        if (matters && type_is_integer(value->arguments[i]->type))
            check_exact(arena, facts, value->arguments[i], of, budget);
    }
    if (is_known && op_overflows(value->op, value->type, value->arguments[0]->type, arguments))
        error_throw_as(arena->error, LK_ERROR_RUN, LK_FAULT_OVERFLOW, value->place,
                       "this overflows %s, in an extent of '%s'; an axis has at most %d elements",
                       type_name(value->type), of, INT32_MAX);
}

void check_arguments(Arena *arena, const Function *function, const int64_t *const *shapes,
                     Facts facts, Place place) {
    FOR_EACH (port, function->parameters) {
        for (int axis = 0; axis < port->rank; axis++) {
            const Array *array = port->array;
            const Node *declared = array->extent[axis];
            if (declared->op == OP_EXTENT && declared->array == array && declared->number == axis)
                continue; /* the parameter gives this name its value */
            check_exact(arena, &facts, declared, array->name, &(int){MOST_CHECKED_NODES});
            int64_t wanted = facts.of(facts.context, declared);
            if (!differ(shapes[array->slot][axis], wanted))
                continue;
            const char *origin = declared->op == OP_EXTENT
                                     ? text_format(arena, " (from '%s')", declared->array->name)
                                     : "";
            error_throw_as(arena->error, place.source ? LK_ERROR_RUN : LK_ERROR_ARGUMENT,
                           LK_FAULT_SHAPE, place.source ? place : array->place,
                           "mismatched extents: %s '%s' takes '%s: %s', where %s is %" PRId64
                           "%s, but its shape is %s",
                           function->is_kernel ? "kernel" : "plan", function->name, port->name,
                           port->declared, array->extent_text[axis], wanted, origin,
                           shape_text(arena, shapes[array->slot], port->rank));
        }
    }
}

void check_extent(Arena *arena, Facts facts, const Node *extent, const char *of, Place place) {
    if (extent->op == OP_EXTENT)
        return; /* an array already has it */
    check_exact(arena, &facts, extent, of, &(int){MOST_CHECKED_NODES});
    int64_t value = facts.of(facts.context, extent);
    if (value < 0 && value != UNKNOWN_EXTENT)
        error_throw_as(arena->error, LK_ERROR_RUN, LK_FAULT_SHAPE, place,
                       "an extent of '%s' is negative: %" PRId64, of, value);
}

void check_results(Arena *arena, const Function *kernel, Facts facts, Place place) {
    for (int axis = 0; axis < kernel->rank; axis++)
        check_extent(arena, facts, kernel->domain[axis], kernel->name, place);
    FOR_EACH (each, kernel->arrays) {
        const Array *array = *each;
        for (int axis = 0; axis < array->rank && array->extent[axis]; axis++) {
            check_extent(arena, facts, array->extent[axis], array->name, array->place);
            if (!array->from)
                continue;
            int64_t extent = facts.of(facts.context, array->extent[axis]);
            if (differ(extent, facts.of(facts.context, array->from->extent[axis])))
                error_throw_as(arena->error, LK_ERROR_RUN, LK_FAULT_SHAPE, array->place,
                               "mismatched extents: '%s' has %" PRId64
                               " on axis %d, but starts from '%s', which has %" PRId64,
                               array->name, extent, axis, array->from->name,
                               facts.of(facts.context, array->from->extent[axis]));
        }
    }
}

void check_output(Arena *arena, const Port *result, const int64_t *output, const int64_t *shape) {
    for (int axis = 0; axis < result->rank; axis++)
        if (shape[axis] >= 0 && shape[axis] != output[axis])
            error_throw_as(arena->error, LK_ERROR_ARGUMENT, LK_FAULT_SHAPE, NOWHERE,
                           "the output for '%s' has the shape %s, but the result has %s",
                           result->name, shape_text(arena, output, result->rank),
                           shape_text(arena, shape, result->rank));
}

void check_slice(Arena *arena, const Node *set_slice, const int64_t *whole, const int64_t *part) {
    const Array *array = set_slice->call->reads.items[0];
    int rank = set_slice->call->reads.items[1]->rank;
    const int64_t *slice = whole + array->rank - rank;
    for (int axis = 0; axis < rank; axis++)
        if (differ(slice[axis], part[axis]))
            error_throw_as(
                arena->error, LK_ERROR_RUN, LK_FAULT_SHAPE, set_slice->place,
                "mismatched extents: a slice of '%s' has the shape %s, but the array "
                "stored in it has %s%s",
                array->name, shape_text(arena, slice, rank), shape_text(arena, part, rank),
                part[axis] == 1 ? "; to broadcast it, end the subscripts with '..'" : "");
}
