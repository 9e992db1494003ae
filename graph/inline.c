/* The inline pass merges two steps on one domain into one kernel, so that what passes between them
 * stays in registers: a producer and its consumer, or siblings that read the same array. All rounds
 * of a loop must share their kernels, so two rounds' steps are merged only by moving the place
 * where rounds begin. */
#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/inliner.h"
#include "ir/access.h"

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

/* The nearest step of its round that the last could be merged with and depends on, or -1. */
static int maker_of_last(const Inliner *inliner) {
    const Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1;
    for (int at = last - 1; at >= most(last - FURTHEST_BACK, 0); at--) {
        if (feeds(&steps[at], &steps[last]) && may_inline(&steps[at]) &&
            have_one_domain(&steps[at], &steps[last]))
            return at;
        if (steps[at].begins_round)
            break;
    }
    return -1;
}

/* A step that sets a layer often needs another that comes after its array's maker, as an absorbing
 * layer does its memory. The maker then moves on to join it. */
static void fetch_maker(Inliner *inliner) {
    Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1, at = maker_of_last(inliner);
    if (at < 0 || at == last - 1)
        return;
    for (int between = at + 1; between < last; between++)
        if (feeds(&steps[at], &steps[between]))
            return;
    if (!try_merge(inliner, at))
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
