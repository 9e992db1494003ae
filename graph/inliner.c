#include "graph/inliner.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/faults.h"
#include "graph/merge.h"
#include "ir/access.h"

bool may_inline(const Step *step) {
    const Binding *binding = step->binding;
    return binding && !binding->reads_elements && !binding->kernel->rewrite &&
           !binding->kernel->may_run_long && !kernel_scatters(binding->kernel);
}

/* Whether any step but the last still needs an output of the step at `at`. */
static bool is_wanted(const Inliner *inliner, int at, const Value *value) {
    for (int between = at + 1; between < inliner->steps.count - 1; between++)
        if (step_slot(&inliner->steps.items[between], 0, value) >= 0)
            return true;
    return value->holders || value->last_step > inliner->index;
}

static void add_values(Step *merged, const Step *step, ArrayKind kind, const signed char *wanted) {
    for (int slot = 0; slot < step->count; slot++)
        if (step->binding->slots[slot].array->kind == kind && (!wanted || wanted[slot]))
            merged->values[merged->count++] = step->values[slot];
}

/* Returns whether the two have an array in common that is worth reading only once. */
static bool find_facts(const Inliner *inliner, int at, signed char *facts) {
    const Step *first = &inliner->steps.items[at];
    const Step *second = &inliner->steps.items[inliner->steps.count - 1];
    bool shares = false;
    for (int slot = 0; slot < second->input_count; slot++) {
        facts[slot] = (signed char)step_slot(first, 0, second->values[slot]);
        shares |= facts[slot] != NEW_INPUT &&
                  value_elements(second->values[slot]) >= second->binding->cells;
    }
    for (int slot = first->input_count; slot < first->count; slot++)
        facts[IS_WANTED + slot] = (signed char)is_wanted(inliner, at, first->values[slot]);
    return shares;
}

static bool can_merge(const Optimiser *optimiser, const Step *first, const Step *second) {
    if (!may_inline(first) || first->count + second->count > MOST_MERGED_SLOTS)
        return false;
    const Function *a = first->binding->kernel, *b = second->binding->kernel;
    return a->scalar_count + b->scalar_count <= MOST_LATE_SCALARS &&
           /* a queue works out deferred scalars between steps, and the first may leave one */
           !(optimiser->target.keeps_order && second->entries > first->entries) &&
           !(second->binding->late && kernel_collects(a));
}

bool have_one_domain(const Step *first, const Step *second) {
    return first->binding->kernel->rank == second->binding->kernel->rank &&
           memcmp(&first->binding->domain, &second->binding->domain, sizeof(Box)) == 0;
}

/* The step that does the work of both. It has no binding if there is none. */
static Step merged_step(Optimiser *optimiser, const Step *first, const Step *second,
                        const Derivation *derivation) {
    Arena *arena = optimiser->graph->arena;
    Step merged = *first;
    merged.values = NEW_ARRAY(arena, Value *, first->count + second->count);
    merged.count = 0;
    add_values(&merged, first, ARRAY_PARAMETER, NULL);
    for (int slot = 0; slot < second->input_count; slot++)
        if (derivation->facts[slot] == NEW_INPUT)
            merged.values[merged.count++] = second->values[slot];
    merged.input_count = merged.count;
    merged.sets_few &= second->sets_few;
    merged.is_harmless = false;
    add_values(&merged, first, ARRAY_OUTPUT, derivation->facts + IS_WANTED);
    add_values(&merged, second, ARRAY_OUTPUT, NULL);
    add_values(&merged, first, ARRAY_COLLECTOR, NULL);
    add_values(&merged, second, ARRAY_COLLECTOR, NULL);
    merged.binding = merged.count > optimiser->target.most_arrays
                         ? NULL
                         : bind_derived(optimiser, derivation, merge_kernels, first->binding,
                                        second->binding, merged.values);
    if (!merged.binding)
        return merged;
    merged.merged[0] = arena_copy(arena, first, sizeof *first);
    merged.merged[1] = arena_copy(arena, second, sizeof *second);
    optimiser->graph->applied |= LK_INLINE;
    return merged;
}

bool try_merge(Inliner *inliner, int at) {
    Step *first = &inliner->steps.items[at],
         *second = &inliner->steps.items[inliner->steps.count - 1];
    if (!can_merge(inliner->optimiser, first, second) || !have_one_domain(first, second))
        return false;
    Derivation derivation = {{first->binding->kernel, second->binding->kernel}, .pass = LK_INLINE};
    if (!find_facts(inliner, at, derivation.facts))
        return false;
    Step merged = merged_step(inliner->optimiser, first, second, &derivation);
    if (!merged.binding)
        return false;
    *first = merged;
    inliner->steps.count--;
    return true;
}

bool feeds(const Step *earlier, const Step *step) {
    for (int slot = 0; slot < step->input_count; slot++)
        if (step_slot(earlier, earlier->input_count, step->values[slot]) >= 0)
            return true;
    return false;
}

/* ---- Forwarding ---- */

/* Whether it only moves elements, and keeps neighbours in a row together. */
static bool is_slice(const Step *step) {
    const Function *kernel = step->binding->kernel;
    const Node *output = kernel->body.last;
    return step->input_count == 1 && count_operations(kernel, OP_OUTPUT) == 1 &&
           output->op == OP_OUTPUT && output->arguments[0]->op == OP_LOAD &&
           axis_following(step->binding->slots[0].array, kernel->rank - 1) ==
               step->values[0]->rank - 1;
}

/* Whether no two cells read one element, nor any cell twice. */
static bool reads_each_once(const Step *step, int slot, const Array *made) {
    const Binding *binding = step->binding;
    unsigned followed = 0;
    int64_t components = 1;
    for (int axis = 0; axis < made->rank; axis++) {
        Reach reach = binding->slots[slot].reach[axis];
        if (made->components >> axis & 1)
            components *= step->values[slot]->extent[axis];
        else if (!reach.bounded || reach.low != reach.high ||
                 (reach.cell_axis != NO_AXIS && reach.over > 1))
            return false;
        else if (reach.cell_axis != NO_AXIS)
            followed |= 1U << reach.cell_axis;
    }
    return followed == (1U << binding->kernel->rank) - 1 && components == 1;
}

/* Whether the second's lanes would cross the rows of all that the first reads, as in a transpose.
 */
static bool turns_reads(const Step *first, const Step *second, int slot) {
    const Binding *maker = first->binding, *reader = second->binding;
    return axis_following(reader->slots[slot].array, reader->kernel->rank - 1) !=
               axis_following(maker->slots[first->input_count].array, maker->kernel->rank - 1) &&
           reader->cells == maker->cells && count_reads(maker->kernel, -1) > 1;
}

static bool repays_forwarding(const Inliner *inliner, int at, int slot) {
    const Step *first = &inliner->steps.items[at],
               *second = &inliner->steps.items[inliner->steps.count - 1];
    const Value *value = second->values[slot];
    if (!can_merge(inliner->optimiser, first, second) || first->count != first->input_count + 1 ||
        kernel_collects(first->binding->kernel) || step_slot(second, slot + 1, value) >= 0)
        return false;
    if (first->sets_few || inliner->takes_ghosts)
        return first->sets_few && inliner->takes_ghosts && !is_wanted(inliner, at, value);
    if (step_may_fail(first))
        return false;
    if (is_slice(first))
        return !inliner->optimiser->target.keeps_order || !is_wanted(inliner, at, value);
    return !have_one_domain(first, second) && !is_wanted(inliner, at, value) &&
           !turns_reads(first, second, slot) &&
           reads_each_once(second, slot, first->binding->slots[first->input_count].array);
}

/* Has the last step work out for itself what the one at `at` makes. */
static bool try_forward(Inliner *inliner, int at, int slot) {
    StepList *steps = &inliner->steps;
    Step *first = &steps->items[at], *second = &steps->items[steps->count - 1], producer = *first;
    if (!repays_forwarding(inliner, at, slot))
        return false;
    Derivation derivation = {{first->binding->kernel, second->binding->kernel}, .pass = LK_INLINE};
    find_facts(inliner, at, derivation.facts);
    signed char *stays = &derivation.facts[IS_WANTED + first->input_count];
    producer.is_added = *stays; /* so that it is counted once */
    *stays = false;
    derivation.facts[IS_FORWARDED] = first->sets_few ? IF_ONLY_EDGES_CHANGE : true;
    Step merged = merged_step(inliner->optimiser, &producer, second, &derivation);
    if (!merged.binding)
        return false;
    merged.sets_few = false;
    merged.entries = (int)most(first->entries, second->entries);
    merged.begins_round = second->begins_round;
    *second = merged;
    if (producer.is_added)
        return true;
    first[1].begins_round |= first->begins_round;
    memmove(first, first + 1, sizeof *first * (size_t)(--steps->count - at));
    return true;
}

/* Whether the step at `at` could be merged into the one that feeds it. That would then reach twice
 * as far, which a tile of three axes cannot afford. */
static bool fits_in_maker(Inliner inliner, int at) {
    const Step *steps = inliner.steps.items;
    int maker = at - 1;
    while (maker >= 0 && !feeds(&steps[maker], &steps[at]))
        maker--;
    if (maker < 0 || steps[at].binding->kernel->rank > 2 ||
        !can_merge(inliner.optimiser, &steps[maker], &steps[at]))
        return false;
    Derivation derivation = {{steps[maker].binding->kernel, steps[at].binding->kernel},
                             .pass = LK_INLINE};
    inliner.steps.count = at + 1;
    find_facts(&inliner, maker, derivation.facts);
    return merged_step(inliner.optimiser, &steps[maker], &steps[at], &derivation).binding;
}

/* Ghost cells may go on into the next round, but then the first and last rounds of each batch
 * differ from the others. */
bool forward_into_last(Inliner *inliner) {
    const Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1;
    int furthest = inliner->optimiser->target.keeps_order ? 1 : FURTHEST_BACK;
    bool crosses = false;
    for (int at = last - 1; at >= most(last - furthest, 0); at--) {
        crosses |= steps[at + 1].begins_round;
        if (crosses && (furthest == 1 || !inliner->takes_ghosts || !steps[at].sets_few))
            break;
        int slot = step_slot(&steps[last], 0, steps[at].values[steps[at].count - 1]);
        if (slot >= 0 && !(crosses && fits_in_maker(*inliner, at)) &&
            try_forward(inliner, at, slot))
            return true;
    }
    return false;
}
