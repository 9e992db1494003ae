#include "ir/footprint.h"

#include "ir/range.h"

enum { DEEPEST_CHOICE = 6 };

typedef struct Finder {
    Builder builder;
} Finder;

static Node *number(Finder *finder, int64_t value) {
    return build_number(&finder->builder, LK_I64, value);
}

/* Whether `bound`, as the other side of a min or max, can only pull an index towards the cell. */
static bool is_beyond_domain(const Finder *finder, Op op, Node *bound, int axis) {
    if (op == OP_MAX)
        return bound->op == OP_CONSTANT && bound->constant.whole <= 0;
    Affine last = affine_of(finder->builder.function->domain[axis]), form = affine_of(bound);
    return affine_same_terms(&form, &last) &&
           (form.constant == last.constant - 1 || form.constant == last.constant);
}

static bool widen(Finder *finder, Footprint *footprint, Node *index, int axis, bool mirrors,
                  int depth) {
    if (depth < DEEPEST_CHOICE && index->op == OP_SELECT)
        return widen(finder, footprint, index->arguments[1], axis, mirrors, depth + 1) &&
               widen(finder, footprint, index->arguments[2], axis, mirrors, depth + 1);
    if (depth < DEEPEST_CHOICE && (index->op == OP_MIN || index->op == OP_MAX))
        for (int side = 0; side < 2; side++)
            if (is_beyond_domain(finder, index->op, index->arguments[side], axis))
                return widen(finder, footprint, index->arguments[!side], axis, mirrors, depth + 1);

    Builder *builder = &finder->builder;
    Range range;
    Affine form = affine_of(index);
    if (!(depth ? range_of_value(builder->arena, index, &range)
                : range_of(builder->arena, &form, &range)) ||
        affine_take_index(&range.low, axis) != 1 || affine_take_index(&range.high, axis) != 1 ||
        affine_axis(&range.low) != NO_AXIS || affine_axis(&range.high) != NO_AXIS)
        return false;
    Node *low = affine_build(builder, &range.low), *high = affine_build(builder, &range.high);
    FOR_EACH (condition, range.provided) {
        Node *holds = build_binary(builder, OP_LE, number(finder, 0),
                                   affine_extreme(builder, *condition, -1));
        high = build_select(builder, holds, high, number(finder, UNBOUNDED_REACH));
    }
    if (mirrors) { /* a read past the edge comes back on the cell's other side */
        high = build_binary(builder, OP_MAX, high, build_unary(builder, OP_NEG, low));
        low = build_unary(builder, OP_NEG, high);
    }
    footprint->low = build_binary(builder, OP_MIN, footprint->low, low);
    footprint->high = build_binary(builder, OP_MAX, footprint->high, high);
    return true;
}

/* Such a read has no footprint, which leaves an interior free to take the turns off. */
static bool adds_turns(const Node *load, int axis) {
    Affine form = affine_of(load->arguments[axis]), size = affine_of(load->array->extent[axis]);
    return load->boundary[axis] == BOUNDARY_WRAP && affine_turns(&form, &size) != 0;
}

static void add_read(Node *node, void *context) {
    Finder *finder = context;
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER)
        return;
    for (int axis = 0; axis < node->array->rank; axis++) {
        Footprint *footprint = &node->array->footprint[axis];
        footprint->wraps |= node->boundary[axis] == BOUNDARY_WRAP;
        if (footprint->low &&
            (adds_turns(node, axis) || !widen(finder, footprint, node->arguments[axis], axis,
                                              node->boundary[axis] == BOUNDARY_MIRROR, 0)))
            footprint->low = footprint->high = NULL;
    }
}

void find_footprints(Arena *arena, Function *kernel) {
    Finder finder = {.builder = builder_resume(arena, kernel)};
    FOR_EACH (port, kernel->parameters)
        for (int axis = 0; axis < port->rank && axis < kernel->rank; axis++)
            port->array->footprint[axis] =
                (Footprint){number(&finder, 0), number(&finder, 0), false};
    function_visit(kernel, add_read, &finder);
}
