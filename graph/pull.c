/* The pull pass turns a kernel that pushes values to its neighbours into two stencils. The first
 * keeps what each cell pushes (graph/pushes.h). In the second, each element pulls what is meant for
 * it (graph/pulling.h). Streaming in a lattice Boltzmann method and the assembly of finite
 * elements then share tiles like any other stencil, and need no log of their emits. */
#include <stdlib.h>

#include "base/numbers.h"
#include "graph/partition.h"
#include "graph/pass.h"
#include "graph/pulling.h"
#include "graph/pushes.h"
#include "ir/prepare.h"
#include "ir/sink.h"

enum {
    LONGEST_UNROLLED = 27,
    LONGEST_GRID = 1 << 29 /* so that an index plus its extent does not overflow */
};
static const uint64_t PASS = LK_INVERT | UINT64_C(1) << 32;

static Function *pushing_kernel(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    unsigned unrolled = (unsigned char)derivation->facts[UNROLLED];
    Pushes pushes;
    return find_pushes(scratch, old, unrolled, &pushes)
               ? prepare_derived(arena, scratch, keep_pushes(scratch, old, unrolled, &pushes))
               : NULL;
}

/* The axes that are too short to be the grid's. */
static unsigned axes_of_components(const Binding *binding) {
    int64_t longest = 0;
    unsigned axes = 0;
    for (int axis = 0; axis < binding->kernel->rank; axis++)
        longest = most(longest, binding->domain.high[axis]);
    for (int axis = 0; axis < binding->kernel->rank; axis++)
        axes |= (unsigned)(binding->kernel->domain[axis]->op == OP_CONSTANT &&
                           binding->domain.high[axis] <= least(LONGEST_UNROLLED, longest / 2))
                << axis;
    return axes;
}

static bool can_pull(const Step *step, unsigned unrolled) {
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Slot *own = &step->binding->slots[slot];
        bool can =
            !is_array_collector(own->array)
                ? own->array->kind == ARRAY_OUTPUT || !unrolled || !collector_is_ordered(own->array)
            : collector_is_float_sum(own->array)
                ? !sums_in_blocks(own->array) && scatter_adds_in_cell_order(step->binding, own)
                : own->array->collect == COLLECT_SET;
        if (!can)
            return false;
    }
    return step->count < INT8_MAX;
}

/* Whether every push comes from a cell of its own, even after it has gone round a seam. */
static bool has_room(const Binding *binding) {
    const Slot *values = &binding->slots[0];
    bool has = true;
    for (int axis = 1; axis < values->array->rank; axis++)
        has &= values->extent[axis] <= LONGEST_GRID &&
               (!values->reach[axis].wraps ||
                values->extent[axis] >
                    most(values->reach[axis].high, 0) - least(values->reach[axis].low, 0));
    return has;
}

/* Which of the cell's axes that are not unrolled an axis of a collector follows, if that is plain.
 * Facts about any other would hold by chance, and an export would lack the kernel without them. */
static int axis_followed(Reach reach, unsigned unrolled) {
    return !reach.bounded || reach.cell_axis == NO_AXIS || unrolled >> reach.cell_axis & 1
               ? NO_AXIS
               : __builtin_popcount(~unrolled & ((1U << reach.cell_axis) - 1));
}

/* `values` is what the first half keeps. */
static Derivation pulling(const Step *old, Derivation derivation, int slot, const Value *values) {
    const Slot *collector = &old->binding->slots[slot];
    derivation.facts[SLOT] = (signed char)slot;
    for (int axis = 0; axis < collector->array->rank; axis++) {
        int64_t extent = collector->extent[axis];
        int followed =
            axis_followed(collector->reach[axis], (unsigned char)derivation.facts[UNROLLED]);
        derivation.facts[EXTENTS + axis] =
            (signed char)(followed == NO_AXIS && extent <= MOST_PULLED_COMPONENTS ? extent : FAR);
        for (int along = 0; along < values->rank - 1; along++) {
            int64_t excess = extent - values->extent[1 + along];
            bool is_near = extent && llabs(excess) <= FURTHEST_PUSH &&
                           (followed == NO_AXIS || followed == along);
            derivation.facts[EXCESSES + axis * MAX_RANK + along] =
                (signed char)(is_near ? excess : FAR);
        }
    }
    return derivation;
}

static bool add_alone(Optimiser *optimiser, StepList *steps, const Step *old,
                      Derivation derivation) {
    Step step = *old;
    derivation.facts[IS_ALONE] = true;
    step.binding =
        bind_derived(optimiser, &derivation, pulling_kernel, old->binding, NULL, step.values);
    if (step.binding)
        PUSH(optimiser->graph->arena, *steps, step);
    return step.binding;
}

static bool add_pulling(Optimiser *optimiser, StepList *steps, const Step *old,
                        Derivation derivation, Value *values, Value *flags) {
    Arena *arena = optimiser->graph->arena;
    const Slot *collector = &old->binding->slots[derivation.facts[SLOT]];
    Step step = *old;
    step.values = NEW_ARRAY(arena, Value *, 4);
    step.values[0] = values;
    step.values[1] = flags;
    if (collector->array->from)
        step.values[1 + (flags != NULL)] = old->values[collector->array->from->slot];
    step.binding =
        bind_derived(optimiser, &derivation, pulling_kernel, old->binding, NULL, step.values);
    if (!step.binding || !has_room(step.binding))
        return false;
    step.count = step.input_count = step.binding->kernel->input_count;
    step.values[step.count++] = old->values[derivation.facts[SLOT]];
    step.begins_round = false;
    step.is_added = true;
    PUSH(arena, *steps, step);
    return true;
}

/* Adds the steps that stand for one, or else returns false, having perhaps added some. */
static bool add_halves(Optimiser *optimiser, StepList *steps, const Step *old, unsigned unrolled) {
    Arena *arena = optimiser->graph->arena;
    Derivation derivation = {
        {old->binding->kernel}, PASS, {[UNROLLED] = (signed char)unrolled, [SLOT] = -1}};
    Step step = *old;
    step.binding = can_pull(old, unrolled) ? bind_derived(optimiser, &derivation, pushing_kernel,
                                                          old->binding, NULL, old->values)
                                           : NULL;
    if (!step.binding)
        return false;
    const Slot *slots = old->binding->slots;
    step.values = NEW_ARRAY(arena, Value *, step.binding->kernel->slot_count);
    for (step.count = 0; slots[step.count].array->kind != ARRAY_COLLECTOR; step.count++)
        step.values[step.count] = old->values[step.count];
    int first = step.count;
    for (; step.count < step.binding->kernel->slot_count &&
           step.binding->slots[step.count].array->kind == ARRAY_OUTPUT;
         step.count++) {
        const Slot *own = &step.binding->slots[step.count];
        Value value = value_new(own->array->type, own->array->rank, own->extent);
        step.values[step.count] = arena_copy(arena, &value, sizeof value);
    }
    Value *flags =
        step.binding->kernel->slot_count > old->count ? step.values[step.count - 1] : NULL;
    for (int slot = first; slot < old->count; slot++)
        if (!slots[slot].array->rank)
            step.values[step.count++] = old->values[slot];
    if (old->count == old->input_count + 1 &&
        add_alone(optimiser, steps, old, pulling(old, derivation, first, step.values[first])))
        return true;
    PUSH(arena, *steps, step);
    for (int slot = first, kept = first; slot < old->count; kept += slots[slot++].array->rank > 0)
        if (slots[slot].array->rank &&
            !add_pulling(optimiser, steps, old, pulling(old, derivation, slot, step.values[kept]),
                         step.values[kept], flags))
            return false;
    return true;
}

StepList pull_pushes(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    StepList steps = {0};
    FOR_EACH (step, graph->steps) {
        int count = steps.count;
        if (pass_applies(optimiser, LK_INVERT, step) && kernel_scatters(step->binding->kernel) &&
            can_hold_partials(optimiser, step) &&
            add_halves(optimiser, &steps, step, axes_of_components(step->binding))) {
            graph->applied |= LK_INVERT;
            continue;
        }
        steps.count = count;
        PUSH(graph->arena, steps, *step);
    }
    return steps;
}
