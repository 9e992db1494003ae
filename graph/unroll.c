/* The unroll pass turns a small axis of a domain into components of one cell: a last axis that
 * would leave most lanes empty or that other kernels have no lanes along, or any other whose cells
 * then share their work. A last axis that is too long to copy the body for becomes a loop. */
#include "base/numbers.h"
#include "graph/collected.h"
#include "graph/cost.h"
#include "graph/footprint.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/work.h"

enum {
    LONGEST_AXIS = 27,
    LONGEST_LAST_AXIS = 64,
    FURTHEST_READER = 8, /* steps */
    MOST_COMPONENTS = 9 /* where reads of another axis have no map */,
    MOST_NODES = 12000 /* before they are shared */
};
enum { AXIS, IS_NEEDED }; /* the facts */
static const double MOST_WORK_LEFT = 0.8;

typedef struct Unrolling {
    int axis;
    int64_t index;
    Node *loop; /* over the axis, or null */
    Array **arrays;
    HeldOutputs outputs;
    struct RowSum {
        Node *cell; /* a variable, for the copy under way; or null if the slot is no float sum's */
        Node *partials[SUM_LANES];
    } *sums;
} Unrolling;

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Unrolling *state = context;
    if (old->op == OP_INDEX && old->number == state->axis)
        return state->loop ? state->loop : build_number(builder, LK_I32, state->index);
    if (old->op == OP_INDEX)
        return build_index(builder, old->number - (old->number > state->axis));
    Node *cell = old->op == OP_EMIT ? state->sums[old->array->slot].cell : NULL;
    if (cell) {
        Node *value = build_cast(builder, LK_F64, model->arguments[0]);
        build_set(builder, cell, build_binary(builder, OP_ADD, build_get(builder, cell), value));
        return value;
    }
    if (old->op != OP_OUTPUT)
        return NULL;
    if (state->loop)
        return build(builder,
                     (Node){OP_OUTPUT, old->type, ARGUMENTS(model->arguments[0], state->loop),
                            .array = model->array});
    HeldOutput held = hold_output(old, model);
    held.components[axis_following(old->array, state->axis)] = state->index;
    PUSH(builder->arena, state->outputs, held);
    return held.value;
}

/* A short row is one block of a float sum, so the new cell works out what that comes to. */
static void splice_component(Unrolling *state, Builder *builder, Splice *splice) {
    const PortList *results = &builder->function->results;
    FOR_EACH (port, *results)
        if (port->array->emits.is_by_cell)
            state->sums[port->array->slot].cell = build_variable(builder, port->name, LK_F64, NULL);
    splice_body(splice);
    FOR_EACH (port, *results) {
        struct RowSum *sum = &state->sums[port->array->slot];
        Node **partial = &sum->partials[state->index % SUM_LANES];
        if (sum->cell)
            *partial =
                build_combined(builder, port->array, *partial, build_get(builder, sum->cell));
    }
}

static void emit_row_sums(Unrolling *state, Builder *builder) {
    FOR_EACH (port, builder->function->results) {
        struct RowSum *sum = &state->sums[port->array->slot];
        if (sum->cell)
            build(builder, (Node){OP_EMIT, LK_F64,
                                  ARGUMENTS(build_block_total(builder, port->array, sum->partials)),
                                  .array = port->array});
    }
}

static Function *unroll(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    Unrolling state = {derivation->facts[AXIS],
                       .arrays = NEW_ARRAY(scratch, Array *, old->slot_count),
                       .sums = NEW_ARRAY(scratch, struct RowSum, old->slot_count)};
    int64_t count = old->domain[state.axis]->constant.whole;
    bool loops = count > LONGEST_AXIS;
    if ((!loops && count * block_size(&old->body) > MOST_NODES) || !outputs_can_be_held(old))
        return NULL;
    FOR_EACH (port, old->results)
        if (loops && port->array->components)
            return NULL;
    Builder builder = begin_like(scratch, old, old->name);
    Function *kernel = builder.function;
    FOR_EACH (each, old->arrays) {
        if ((*each)->slot < 0)
            continue;
        Array *array = state.arrays[(*each)->slot] = build_port_like(&builder, *each);
        if (array->kind == ARRAY_OUTPUT)
            array->components |= 1U << axis_following(*each, state.axis);
        array->emits.is_by_cell = collector_is_float_sum(array);
    }
    for (state.index = 0; state.index < (loops ? 1 : count); state.index++) {
        Splice *splice = splice_begin(&builder, old, state.arrays, replace, &state);
        for (int axis = 0; state.index == 0 && axis < old->rank; axis++) {
            if (axis == state.axis)
                continue;
            kernel->index_name[kernel->rank] = old->index_name[axis];
            kernel->domain[kernel->rank++] = splice_value(splice, old->domain[axis]);
        }
        if (loops)
            state.loop =
                build_begin(&builder, (Node){OP_FOR, LK_I32,
                                             ARGUMENTS(build_number(&builder, LK_I32, 0),
                                                       build_number(&builder, LK_I32, count),
                                                       build_number(&builder, LK_I32, 1))});
        splice_component(&state, &builder, splice);
        if (loops)
            build_end(&builder, state.loop);
    }
    emit_row_sums(&state, &builder);
    kernel->stores_early = loops;
    FOR_EACH (held, state.outputs)
        store_output(&builder, state.arrays[held->slot], held);
    kernel = prepare_derived(arena, scratch, kernel);
    double left = cell_work(kernel, NULL).guessed / ((double)count * cell_work(old, NULL).guessed);
    return derivation->facts[IS_NEEDED] || left <= MOST_WORK_LEFT ? kernel : NULL;
}

/* Cells that differ on such an axis share reads as a stencil's do, which groups of rows see to. */
static bool is_grid_axis(const Binding *binding, int cell_axis) {
    int64_t count = binding->domain.high[cell_axis];
    for (int slot = 0; slot < binding->kernel->input_count; slot++) {
        Reach reach = binding_stencil(
            binding, slot, axis_following(binding->slots[slot].array, cell_axis), cell_axis);
        if (reach.low || reach.high)
            return true;
        const Slot *own = &binding->slots[slot];
        for (int axis = 0; axis < own->array->rank; axis++)
            if (!own->reach[axis].bounded && count > MOST_COMPONENTS && own->extent[axis] != count)
                return true;
    }
    return false;
}

/* Whether the step that makes one of its inputs has this axis as components. With the same domain,
 * the two can share tiles. */
static bool follows_components(const Graph *graph, const Step *step, int cell_axis) {
    for (int slot = 0; slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        const Step *maker = value->first_step < 0 ? NULL : &graph->steps.items[value->first_step];
        int axis = axis_following(step->binding->slots[slot].array, cell_axis);
        if (maker && maker->binding && axis != NO_AXIS &&
            maker->binding->slots[step_slot(maker, maker->input_count, value)].array->components >>
                    axis &
                1)
            return true;
    }
    return false;
}

/* Whether a step that soon reads one of its outputs, and as often, would have that in planes. */
static bool is_wanted_in_planes(const Optimiser *optimiser, const Step *step) {
    const StepList *steps = &optimiser->graph->steps;
    const Step *end = steps->items + least(step - steps->items + 1 + FURTHEST_READER, steps->count);
    for (const Step *reader = step + 1; reader < end; reader++)
        for (int slot = 0; slot < reader->input_count; slot++)
            if (step_slot(step, step->input_count, reader->values[slot]) >= 0 &&
                2 * reader->times >= step->times && planes_wanted(optimiser, reader, slot) == 1)
                return true;
    return false;
}

/* Another order of cells would change what an ordered collector gets. */
static bool keeps_cell_order(const Optimiser *optimiser, const Binding *binding, int axis) {
    bool takes_sums = optimiser->target.sums_by_cell && axis == binding->kernel->rank - 1 &&
                      binding->domain.high[axis] <= LONGEST_AXIS;
    FOR_EACH (port, binding->kernel->results)
        if (port->array->kind == ARRAY_COLLECTOR &&
            (port->rank ||
             (collector_is_ordered(port->array) && !(takes_sums && sums_in_blocks(port->array)))))
            return true;
    return false;
}

static bool can_unroll(const Optimiser *optimiser, const Binding *binding, int axis) {
    const Function *kernel = binding->kernel;
    return kernel->rank >= 2 && kernel->domain[axis]->op == OP_CONSTANT &&
           binding->domain.high[axis] <=
               (axis == kernel->rank - 1 ? LONGEST_LAST_AXIS : LONGEST_AXIS) &&
           !keeps_cell_order(optimiser, binding, axis);
}

/* Whether each index of the axis reads all of some field again, as each direction of a lattice does
 * the density. */
static bool rereads_field(const Step *step, int cell_axis) {
    const Binding *binding = step->binding;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Slot *own = &binding->slots[slot];
        bool does = axis_following(own->array, cell_axis) == NO_AXIS &&
                    2 * value_elements(step->values[slot]) * binding->domain.high[cell_axis] >
                        binding->cells;
        for (int axis = 0; axis < own->array->rank; axis++)
            does &= reach_is_tight(own->reach[axis]);
        if (does)
            return true;
    }
    return false;
}

static const Binding *bind_unrolled(Optimiser *optimiser, const Step *step, int axis,
                                    bool is_needed) {
    Derivation derivation = {
        {step->binding->kernel}, LK_UNROLL, {[AXIS] = (signed char)axis, [IS_NEEDED] = is_needed}};
    return bind_derived(optimiser, &derivation, unroll, step->binding, NULL, step->values);
}

static const Binding *unroll_axis(Optimiser *optimiser, const Step *step, int axis) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    int64_t count = binding->domain.high[axis];
    bool is_last = axis == kernel->rank - 1;
    if (!can_unroll(optimiser, binding, axis))
        return NULL;
    bool serves_reader =
        is_last && chooses_layout(optimiser, step) && is_wanted_in_planes(optimiser, step);
    if (count > LONGEST_AXIS && !serves_reader)
        return NULL;
    int lanes = optimiser->target.lanes;
    bool wastes_lanes = is_last && filled_lanes(count, lanes) < 0.75 * lanes &&
                        binding->domain.high[axis - 1] > count;
    bool is_needed = wastes_lanes || serves_reader || optimiser->target.forced & LK_UNROLL ||
                     follows_components(optimiser->graph, step, axis);
    if (!is_needed &&
        ((is_last && count >= optimiser->target.lanes) || is_grid_axis(binding, axis)))
        return NULL;
    return bind_unrolled(optimiser, step, axis, is_needed || rereads_field(step, axis));
}

void unroll_to_rank(Optimiser *optimiser, Step *step, int rank) {
    for (int axis = step->binding->kernel->rank - 1; axis >= 0; axis--) {
        if (step->binding->kernel->rank == rank || !pass_applies(optimiser, LK_UNROLL, step) ||
            !can_unroll(optimiser, step->binding, axis) ||
            step->binding->domain.high[axis] > LONGEST_AXIS)
            continue;
        const Binding *binding = bind_unrolled(optimiser, step, axis, true);
        step->binding = binding ? binding : step->binding;
    }
}

static void unroll_step(Optimiser *optimiser, Step *step, bool is_backward) {
    if (!pass_applies(optimiser, LK_UNROLL, step))
        return;
    int last = step->binding->kernel->rank - 1;
    if (is_backward && (step->binding->domain.high[last] > LONGEST_LAST_AXIS ||
                        !is_wanted_in_planes(optimiser, step)))
        return;
    for (int axis = last; axis >= (is_backward ? last : 0); axis--) {
        const Binding *binding = unroll_axis(optimiser, step, axis);
        step->binding = binding ? binding : step->binding;
        optimiser->graph->applied |= binding ? LK_UNROLL : 0;
    }
}

/* Steps follow their readers, from the last back, and then their makers. */
StepList unroll_steps(Optimiser *optimiser) {
    StepList steps = optimiser->graph->steps;
    for (int index = steps.count - 1; index >= 0; index--)
        unroll_step(optimiser, &steps.items[index], true);
    FOR_EACH (step, steps)
        unroll_step(optimiser, step, false);
    return steps;
}
