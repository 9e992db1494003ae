/* Merges two sweeps along the same lines, such as the halves of a tridiagonal solve. What passes
 * between them becomes a local array of each line, and so stays in cache. */
#include <string.h>

#include "base/text.h"
#include "graph/cost.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

enum { MOST_SLOTS = 32, LONGEST_LINE = 1 << 16 /* bytes, of all that passes */ };

/* The facts: for each input of the second kernel, the first's slot that makes it, or 0; and from
 * CELL_AXES on, by the first's slot, a bit for each axis of such an array that is the domain's. */
enum { CELL_AXES = MOST_SLOTS };

/* ---- The kernel ---- */

typedef struct Joiner {
    const Function *first, *second;
    const signed char *facts;
    Array *locals[MOST_SLOTS];          /* by the first's slot */
    Node *extent[MOST_SLOTS][MAX_RANK]; /* of the arrays that they replace */
    bool in_second;
} Joiner;

static unsigned cell_axes(const Joiner *joiner, int slot) {
    return (unsigned char)joiner->facts[CELL_AXES + slot];
}

static Node *access_local(const Joiner *joiner, Builder *builder, int slot, const Node *model,
                          int rank) {
    Node *arguments[2 * MAX_RANK] = {0};
    Node access = *model;
    access.array = joiner->locals[slot];
    access.arguments = arguments;
    access.is_before_loop = false;
    memset(access.boundary, 0, sizeof access.boundary);
    int kept = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (cell_axes(joiner, slot) >> axis & 1)
            continue;
        access.boundary[kept] = model->boundary[axis];
        if (model->op == OP_LOAD)
            arguments[access.array->rank + kept] = model->arguments[rank + axis];
        arguments[kept++] = model->arguments[axis];
    }
    access.count = 2 * kept;
    if (model->op == OP_EMIT) {
        access.op = OP_STORE;
        access.count = kept + 1;
        arguments[kept] = model->arguments[rank];
    }
    return build(builder, access);
}

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    const Joiner *joiner = context;
    if (old->op == OP_ARGUMENT && joiner->in_second)
        model->number += joiner->first->scalar_count;
    int slot = !old->array || old->array->slot < 0 ? 0
               : joiner->in_second                 ? joiner->facts[old->array->slot]
                                                   : old->array->slot;
    if (!slot || !cell_axes(joiner, slot))
        return NULL;
    return old->op == OP_EXTENT ? joiner->extent[slot][old->number]
                                : access_local(joiner, builder, slot, model, old->array->rank);
}

static void add_local(Joiner *joiner, Builder *builder, const Splice *splice, const Array *old) {
    unsigned dropped = cell_axes(joiner, old->slot);
    Array *local = joiner->locals[old->slot] = build_array(
        builder, ARRAY_LOCAL, old->name, old->type, old->rank - __builtin_popcount(dropped));
    local->is_covered = old->is_covered;
    for (int axis = 0, kept = 0; axis < old->rank; axis++) {
        joiner->extent[old->slot][axis] = splice_value(splice, old->extent[axis]);
        if (!(dropped >> axis & 1))
            local->extent[kept++] = joiner->extent[old->slot][axis];
    }
}

static Function *join_lines(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *first = derivation->kernels[0], *second = derivation->kernels[1];
    Joiner joiner = {first, second, .facts = derivation->facts};
    Builder builder =
        begin_like(scratch, first, text_format(arena, "%s + %s", first->name, second->name));
    Function *kernel = builder.function;
    build_scalars_like(&builder, second);
    Array *arrays[2][MOST_SLOTS] = {0};
    for (ArrayKind kind = ARRAY_PARAMETER; kind <= ARRAY_COLLECTOR; kind++)
        for (int i = 0; i < 2; i++)
            FOR_EACH (old, derivation->kernels[i]->arrays)
                if ((*old)->kind == kind && !joiner.facts[(i ? 0 : CELL_AXES) + (*old)->slot])
                    arrays[i][(*old)->slot] = build_port_like(&builder, *old);
    for (int i = 0; i < 2; i++)
        FOR_EACH (result, derivation->kernels[i]->results)
            if (result->array->from)
                arrays[i][result->array->slot]->from = arrays[i][result->array->from->slot];

    Splice *splice = splice_begin(&builder, first, arrays[0], replace, &joiner);
    splice_domain(splice);
    FOR_EACH (result, first->results)
        if (cell_axes(&joiner, result->array->slot))
            add_local(&joiner, &builder, splice, result->array);
    for (int slot = 0; slot < first->slot_count; slot++)
        if (joiner.locals[slot])
            build(&builder,
                  (Node){OP_LOCAL, joiner.locals[slot]->type, .array = joiner.locals[slot]});
    splice_body(splice);
    joiner.in_second = true;
    splice_body(splice_begin(&builder, second, arrays[1], replace, &joiner));
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

static bool may_join(const Optimiser *optimiser, const Step *step) {
    const Binding *binding = step->binding;
    if (!binding || !binding->cells || binding->reads_elements || step->count > MOST_SLOTS)
        return false;
    for (int slot = step->input_count; slot < step->count; slot++)
        if (!binding->slots[slot].array->is_swept)
            return false;
    return optimiser->target.forced & LK_INLINE || repays_new_kernel(step);
}

/* The axis of an array on which each cell touches only its own index, or NO_AXIS. */
static int own_axis(const Binding *binding, int slot, int along) {
    const Slot *own = &binding->slots[slot];
    for (int axis = 0; axis < own->array->rank; axis++) {
        Reach reach = own->reach[axis];
        if (reach_is_own_index(reach, along) && !reach.low &&
            own->extent[axis] == binding->domain.high[along])
            return axis;
    }
    return NO_AXIS;
}

/* None if a cell may read what another has set. */
static unsigned find_cell_axes(const Step *first, int made, const Step *second, int read) {
    unsigned axes = 0;
    for (int along = 0; along < first->binding->kernel->rank; along++) {
        int axis = own_axis(first->binding, made, along);
        if (axis == NO_AXIS || axis != own_axis(second->binding, read, along))
            return 0;
        axes |= 1U << axis;
    }
    return axes;
}

static bool find_facts(const Step *first, const Step *second, int index, signed char *facts) {
    int64_t bytes = 0;
    for (int read = 0; read < second->input_count; read++) {
        const Value *value = second->values[read];
        int made = step_slot(first, first->input_count, value);
        if (made < 0)
            continue;
        unsigned axes = find_cell_axes(first, made, second, read);
        if (!made || !axes || !value_dies_at(value, index) || facts[CELL_AXES + made] ||
            first->binding->slots[made].array->from)
            return false;
        FOR_EACH (result, second->binding->kernel->results)
            if (result->array->from && result->array->from->slot == read)
                return false;
        facts[read] = (signed char)made;
        facts[CELL_AXES + made] = (signed char)axes;
        bytes += value_bytes(value) / first->binding->cells;
    }
    return bytes && bytes <= LONGEST_LINE;
}

/* `second` is the graph's step at `index`. */
static bool try_join(Optimiser *optimiser, Step *first, const Step *second, int index) {
    if (!may_join(optimiser, first) || !may_join(optimiser, second) || second->begins_round)
        return false;
    const Binding *a = first->binding, *b = second->binding;
    Derivation derivation = {{a->kernel, b->kernel}, .pass = LK_INLINE};
    if (a->kernel->rank != b->kernel->rank || memcmp(&a->domain, &b->domain, sizeof(Box)) != 0 ||
        a->kernel->scalar_count + b->kernel->scalar_count > MOST_LATE_SCALARS ||
        !find_facts(first, second, index, derivation.facts))
        return false;
    Arena *arena = optimiser->graph->arena;
    Step joined = *first;
    joined.values = NEW_ARRAY(arena, Value *, first->count + second->count);
    joined.count = 0;
    for (int outputs = 0; outputs < 2; outputs++) {
        joined.input_count = joined.count;
        for (const Step *step = first; step; step = step == first ? second : NULL)
            for (int slot = 0; slot < step->count; slot++)
                if ((slot >= step->input_count) == outputs &&
                    !derivation.facts[(step == first ? CELL_AXES : 0) + slot])
                    joined.values[joined.count++] = step->values[slot];
    }
    joined.binding = bind_derived(optimiser, &derivation, join_lines, a, b, joined.values);
    if (!joined.binding)
        return false;
    joined.entries = second->entries;
    joined.merged[0] = arena_copy(arena, first, sizeof *first);
    joined.merged[1] = arena_copy(arena, second, sizeof *second);
    optimiser->graph->applied |= LK_INLINE;
    *first = joined;
    return true;
}

/* A GPU has no room for a line in each thread. */
StepList merge_lines(Optimiser *optimiser) {
    StepList steps = optimiser->graph->steps;
    if (optimiser->target.keeps_order || !(optimiser->target.allowed & LK_INLINE))
        return steps;
    int kept = 0;
    for (int index = 0; index < steps.count; index++)
        if (!kept || !try_join(optimiser, &steps.items[kept - 1], &steps.items[index], index))
            steps.items[kept++] = steps.items[index];
    steps.count = kept;
    return steps;
}
