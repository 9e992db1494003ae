/* The ghosts pass has the step that reads ghost cells work them out. That reaches no further than
 * it did, and repeats none of the arithmetic of the step before, as merging them into that one
 * would. */
#include "base/numbers.h"
#include "graph/inliner.h"

static void add_thin_steps(Arena *arena, StepList *steps, const Step *step) {
    if (step->merged[0]) {
        add_thin_steps(arena, steps, step->merged[0]);
        add_thin_steps(arena, steps, step->merged[1]);
        return;
    }
    Step thin = *step;
    thin.binding = step->thin;
    thin.sets_few = thin.is_harmless = false;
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
