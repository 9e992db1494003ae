/* The unroll pass turns a small axis of a domain into components of one cell: a last axis that
 * would leave most lanes empty, or any other whose cells then share their work. */
#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/work.h"

enum {
    LONGEST_AXIS = 27,
    MOST_COMPONENTS = 9 /* where reads have no map */,
    MOST_NODES = 12000 /* before they are shared */
};
enum { AXIS, IS_NEEDED }; /* the facts */
static const double MOST_WORK_LEFT = 0.8;

typedef struct Unrolling {
    int axis;
    int64_t index;
    Array **arrays;
    HeldOutputs outputs;
} Unrolling;

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Unrolling *state = context;
    if (old->op == OP_INDEX)
        return old->number == state->axis
                   ? build_number(builder, LK_I32, state->index)
                   : build_index(builder, old->number - (old->number > state->axis));
    if (old->op != OP_OUTPUT)
        return NULL;
    HeldOutput held = hold_output(old, model);
    held.components[axis_following(old->array, state->axis)] = state->index;
    PUSH(builder->arena, state->outputs, held);
    return held.value;
}

static Function *unroll(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    Unrolling state = {derivation->facts[AXIS],
                       .arrays = NEW_ARRAY(scratch, Array *, old->slot_count)};
    int64_t count = old->domain[state.axis]->constant.whole;
    if (count * block_size(&old->body) > MOST_NODES || !outputs_can_be_held(old))
        return NULL;
    Builder builder = begin_like(scratch, old, old->name);
    Function *kernel = builder.function;
    FOR_EACH (each, old->arrays) {
        if ((*each)->slot < 0)
            continue;
        Array *array = state.arrays[(*each)->slot] = build_port_like(&builder, *each);
        if (array->kind == ARRAY_OUTPUT)
            array->components |= 1U << axis_following(*each, state.axis);
    }
    for (state.index = 0; state.index < count; state.index++) {
        Splice *splice = splice_begin(&builder, old, state.arrays, replace, &state);
        for (int axis = 0; state.index == 0 && axis < old->rank; axis++) {
            if (axis == state.axis)
                continue;
            kernel->index_name[kernel->rank] = old->index_name[axis];
            kernel->domain[kernel->rank++] = splice_value(splice, old->domain[axis]);
        }
        splice_body(splice);
    }
    FOR_EACH (held, state.outputs)
        store_output(&builder, state.arrays[held->slot], held);
    kernel = prepare_derived(arena, scratch, kernel);
    double left = cell_work(kernel, NULL).guessed / ((double)count * cell_work(old, NULL).guessed);
    return derivation->facts[IS_NEEDED] || left <= MOST_WORK_LEFT ? kernel : NULL;
}

/* Cells that differ on such an axis share reads as a stencil's do, which groups of rows see to. */
static bool is_grid_axis(const Binding *binding, int cell_axis) {
    for (int slot = 0; slot < binding->kernel->input_count; slot++) {
        Reach reach = binding_stencil(
            binding, slot, axis_following(binding->slots[slot].array, cell_axis), cell_axis);
        if (reach.low || reach.high)
            return true;
        const Slot *own = &binding->slots[slot];
        for (int axis = 0; axis < own->array->rank; axis++)
            if (!own->reach[axis].bounded && binding->domain.high[cell_axis] > MOST_COMPONENTS)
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

/* Another order of cells would change what an ordered collector gets. */
static bool keeps_cell_order(const Function *kernel) {
    FOR_EACH (port, kernel->results)
        if (port->array->kind == ARRAY_COLLECTOR &&
            (port->rank || collector_is_ordered(port->array)))
            return true;
    return false;
}

static const Binding *unroll_axis(Optimiser *optimiser, const Step *step, int axis) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    int64_t count = binding->domain.high[axis];
    if (kernel->rank < 2 || kernel->domain[axis]->op != OP_CONSTANT || count > LONGEST_AXIS ||
        keeps_cell_order(kernel))
        return NULL;
    int lanes = optimiser->target.lanes;
    bool is_last = axis == kernel->rank - 1;
    bool wastes_lanes = is_last && filled_lanes(count, lanes) < 0.75 * lanes &&
                        binding->domain.high[axis - 1] > count;
    bool is_needed = wastes_lanes || optimiser->target.forced & LK_UNROLL ||
                     follows_components(optimiser->graph, step, axis);
    if (!is_needed &&
        ((is_last && count >= optimiser->target.lanes) || is_grid_axis(binding, axis)))
        return NULL;
    Derivation derivation = {
        {kernel}, LK_UNROLL, {[AXIS] = (signed char)axis, [IS_NEEDED] = is_needed}};
    return bind_derived(optimiser, &derivation, unroll, binding, NULL, step->values);
}

StepList unroll_steps(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps) {
        if (!pass_applies(optimiser, LK_UNROLL, step))
            continue;
        for (int axis = step->binding->kernel->rank - 1; axis >= 0; axis--) {
            const Binding *binding = unroll_axis(optimiser, step, axis);
            step->binding = binding ? binding : step->binding;
            optimiser->graph->applied |= binding ? LK_UNROLL : 0;
        }
    }
    return optimiser->graph->steps;
}
