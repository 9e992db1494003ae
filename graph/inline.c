/* The inline pass merges two steps on one domain into one kernel, so that what passes between them
 * stays in registers: a producer and its consumer, or siblings that read the same array.
 *
 * A consumer that reads its producer at other cells than its own gets a copy of the producer for
 * each such read. That is done where those reads are at the edges, as a boundary condition's are.
 * On any two domains, it is also done where that repeats no arithmetic: the consumer reads each
 * element once, or the producer is a slice, or sets only ghost cells. The producer is then
 * *forwarded*, and has no cells of its own. All rounds of a loop must share their kernels, so two
 * rounds' steps are merged only by moving the place where rounds begin. */
#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/faults.h"
#include "graph/merge.h"
#include "graph/pass.h"
#include "ir/access.h"

enum { FURTHEST_BACK = 8 }; /* steps */

bool may_inline(const Step *step) {
    const Binding *binding = step->binding;
    return binding && !binding->reads_elements && !binding->kernel->rewrite &&
           !binding->kernel->may_run_long && !kernel_scatters(binding->kernel);
}

typedef struct Inliner {
    Optimiser *optimiser;
    StepList steps;    /* so far */
    int index;         /* of the last of the old steps that those stand for */
    bool takes_ghosts; /* and forwards nothing else */
} Inliner;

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

static bool have_one_domain(const Step *first, const Step *second) {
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

/* Merges the last step into the one at `at`. */
static bool try_merge(Inliner *inliner, int at) {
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

static bool feeds(const Step *earlier, const Step *step) {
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
static bool forward_into_last(Inliner *inliner) {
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

/* ---- The pass ---- */

static bool reads_own_cell(const Step *step, int slot) {
    bool does = may_inline(step);
    for (int along = 0; does && along < step->binding->kernel->rank; along++) {
        Reach reach = binding_stencil(
            step->binding, slot, axis_following(step->binding->slots[slot].array, along), along);
        does = reach.bounded && !reach.low && !reach.high;
    }
    return does;
}

/* Whether the next few steps would keep all that a step makes in registers. */
static bool is_used_up_soon(const Inliner *inliner, const Step *step) {
    const Step *old = inliner->optimiser->graph->steps.items;
    bool is = true;
    for (int output = step->input_count; is && output < step->count; output++) {
        const Value *value = step->values[output];
        is =
            value->rank && !value->holders && value->last_step < inliner->index + FURTHEST_BACK / 2;
        for (int index = inliner->index; is && index <= value->last_step; index++)
            for (int slot = 0; slot < old[index].input_count; slot++)
                is &= old[index].values[slot] != value || reads_own_cell(&old[index], slot);
    }
    return is;
}

/* The last step of a round takes in the next round's first, as streaming does a collision. */
static void merge_across_rounds(Inliner *inliner) {
    int at = inliner->steps.count - 2;
    if (at < 0 || inliner->optimiser->target.keeps_order)
        return;
    Step *first = &inliner->steps.items[at];
    if (!first->begins_round && feeds(first, first + 1) && is_used_up_soon(inliner, first) &&
        try_merge(inliner, at))
        first->begins_round = true;
}

/* The last step moves back, as far as the latest one that it depends on. Returns whether it joined
 * the step just before it, which may then do the same. */
static bool merge_last(Inliner *inliner) {
    const Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1;
    int furthest = inliner->optimiser->target.keeps_order ? 1 : FURTHEST_BACK;
    for (int at = last - 1; at >= most(last - furthest, 0) && !steps[at + 1].begins_round; at--) {
        bool is_producer = feeds(&steps[at], &steps[last]);
        if ((is_producer || at == last - 1) && try_merge(inliner, at))
            return at == last - 1;
        if (is_producer)
            break;
    }
    return false;
}

/* A step that sets a layer often needs another that comes after its array's maker, as an absorbing
 * layer does its memory. The maker then moves on to join it. */
static void fetch_maker(Inliner *inliner) {
    Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1, at = last - 1;
    while (at >= 0 && !(feeds(&steps[at], &steps[last]) && may_inline(&steps[at]) &&
                        have_one_domain(&steps[at], &steps[last])))
        if (steps[at].begins_round || last - at-- == FURTHEST_BACK)
            return;
    for (int between = at + 1; at >= 0 && between < last; between++)
        if (feeds(&steps[at], &steps[between]))
            return;
    if (at < 0 || at == last - 1 || !try_merge(inliner, at))
        return;
    Step merged = steps[at];
    memmove(&steps[at], &steps[at + 1], sizeof *steps * (size_t)(last - 1 - at));
    steps[at].begins_round = merged.begins_round;
    merged.begins_round = false;
    steps[last - 1] = merged;
}

static StepList merge_steps(Optimiser *optimiser, bool takes_cheap) {
    Inliner inliner = {.optimiser = optimiser};
    for (; inliner.index < optimiser->graph->steps.count; inliner.index++) {
        const Step *step = &optimiser->graph->steps.items[inliner.index];
        PUSH(optimiser->graph->arena, inliner.steps, *step);
        bool repays = pass_applies(optimiser, LK_INLINE, step);
        if (!may_inline(step) || !(repays || (takes_cheap && repays_merging(step))))
            continue;
        if (step->begins_round && repays)
            merge_across_rounds(&inliner);
        while (!step->begins_round && forward_into_last(&inliner))
            continue;
        int count = inliner.steps.count;
        for (bool goes_on = !step->begins_round; goes_on;)
            goes_on = merge_last(&inliner);
        if (step->sets_few && !step->begins_round && inliner.steps.count == count &&
            !optimiser->target.keeps_order)
            fetch_maker(&inliner);
    }
    return inliner.steps;
}

static int count_kernels(Arena *arena, StepList steps) {
    LIST(const Function *) kernels = {0};
    FOR_EACH (step, steps) {
        bool is_new = step->binding != NULL;
        for (int i = 0; is_new && i < kernels.count; i++)
            is_new = kernels.items[i] != step->binding->kernel;
        if (is_new)
            PUSH(arena, kernels, step->binding->kernel);
    }
    return kernels.count;
}

/* Steps that would not repay a new kernel are merged too, unless that leaves more to compile. */
StepList inline_steps(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    unsigned applied = graph->applied;
    bool has_cheap = false;
    FOR_EACH (step, graph->steps)
        has_cheap |= repays_merging(step) && !pass_applies(optimiser, LK_INLINE, step);
    StepList steps = merge_steps(optimiser, has_cheap);
    if (!has_cheap ||
        count_kernels(graph->arena, steps) <= count_kernels(graph->arena, graph->steps))
        return steps;
    graph->applied = applied;
    return merge_steps(optimiser, false);
}

/* ---- Ghost cells ---- */

static void add_thin_steps(Arena *arena, StepList *steps, const Step *step) {
    if (step->merged[0]) {
        add_thin_steps(arena, steps, step->merged[0]);
        add_thin_steps(arena, steps, step->merged[1]);
        return;
    }
    Step thin = *step;
    thin.binding = step->thin;
    thin.sets_few = false;
    PUSH(arena, *steps, thin);
}

/* What was not forwarded is left for the step that made its array. It is set in place instead if
 * there is none, or if it only ends a run of others, and would be one more kernel to compile. */
static StepList restore_thin_steps(Arena *arena, StepList old, bool has_forwarded) {
    StepList steps = {0};
    for (int index = 0; index < old.count; index++) {
        const Step *step = &old.items[index];
        bool has_maker = !step->sets_few, is_read = !step->sets_few || !has_forwarded;
        for (int earlier = steps.count - 1; earlier >= 0 && !has_maker; earlier--)
            has_maker = may_inline(&steps.items[earlier]) && feeds(&steps.items[earlier], step);
        for (int later = index + 1; later < old.count && !is_read; later++)
            is_read = feeds(step, &old.items[later]);
        if (has_maker && is_read)
            PUSH(arena, steps, *step);
        else
            add_thin_steps(arena, &steps, step);
    }
    return steps;
}

static void join_ghost_steps(Inliner *inliner) {
    const Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1;
    int furthest = inliner->optimiser->target.keeps_order ? 1 : FURTHEST_BACK;
    for (int at = last - 1;
         at >= most(last - furthest, 0) && steps[at].sets_few && !steps[at + 1].begins_round;
         at--) {
        if (feeds(&steps[at], &steps[last])) {
            try_merge(inliner, at);
            return;
        }
    }
}

/* The step that reads ghost cells works them out. That reaches no further than it did, and repeats
 * none of the arithmetic of the step before, as merging them into that one would. */
StepList forward_ghosts(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    bool has_any = false, has_forwarded = false;
    FOR_EACH (step, graph->steps)
        has_any |= step->sets_few;
    if (!has_any)
        return graph->steps;
    Inliner inliner = {optimiser, .takes_ghosts = true};
    for (; inliner.index < graph->steps.count; inliner.index++) {
        const Step *step = &graph->steps.items[inliner.index];
        PUSH(graph->arena, inliner.steps, *step);
        if (!may_inline(step) || !pass_applies(optimiser, LK_INLINE, step))
            continue;
        if (step->sets_few)
            join_ghost_steps(&inliner);
        while (!step->sets_few && forward_into_last(&inliner))
            has_forwarded = true;
    }
    return restore_thin_steps(graph->arena, inliner.steps, has_forwarded);
}
