/* Goes round a loop past tests of scalars that are still to be computed, such as a convergence
 * test, so that the backend gets many rounds at once.
 *
 * Each test is guessed to come out as it did last time. Arrays are values, so holding on to those
 * of the frame is all that it takes to go back. If a guess was wrong the walker does go back, and
 * walks the same rounds again with the outcomes that it now knows. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "plan/frame.h"

enum {
    MOST_ROUNDS = 256,
    GROWTH = 4,              /* the most rounds, as a multiple of those so far */
    CELLS_OF_WAIT = 1 << 24, /* that a GPU could do meanwhile */
    MOST_FAILURES = 10,
    SMALLEST_TILED_ROUND = 1 << 17 /* cells */
};

typedef struct Snapshot {
    Scalar *values;
    Value **arrays; /* held */
    Rounds rounds;
    uint64_t done;
    Progress progress;
} Snapshot;

/* ---- How far to go ---- */

void note_gap(const Walker *walker, LoopRun *run, int rounds) {
    run->closing = (run->gap - walker->speculation.gap) / rounds;
    run->gap = walker->speculation.gap;
}

static bool has_local_arrays(const Function *plan) {
    FOR_EACH (array, plan->arrays)
        if ((*array)->kind == ARRAY_LOCAL)
            return true;
    return false;
}

/* A residual mostly falls no faster than it has, which says when the loop may end. Without one, a
 * wrong guess that wastes W rounds is set against a wait for each W rounds so far. */
int rounds_to_guess(Frame *frame, LoopRun *run) {
    const Walker *walker = frame->walker;
    const Backend *backend = backend_of(walker);
    const Speculation *speculation = &walker->speculation;
    if (speculation->is_off || speculation->run || speculation->answered ||
        !(backend->target.allowed & LK_SPECULATION) ||
        has_local_arrays(frame->interpreter.function))
        return 0;
    if (run->pause) {
        run->pause--;
        return 0;
    }
    if (backend->target.forced & LK_SPECULATION)
        return 2 + (int)(run->done % GROWTH);
    double done = (double)run->done, soonest = run->gap / run->closing;
    double cells = (double)(walker->batch.progress.cells - run->cells_before) / done;
    if (!backend->queue && cells < SMALLEST_TILED_ROUND)
        return 0;
    double wait = backend->queue ? fmin(2 + CELLS_OF_WAIT / cells, 32) : 4; /* in rounds */
    double rounds =
        soonest > 0 && isfinite(soonest) ? fmin(ceil(soonest), GROWTH * done) : sqrt(wait * done);
    int64_t allowed = least(walker->batch.most_steps / most(run->round_steps, 1), MOST_ROUNDS);
    return (int)fmin(fmin(rounds, (double)allowed), (double)run->rounds.left);
}

/* ---- Going, and going back ---- */

static Snapshot *take_snapshot(Frame *frame, const LoopRun *run) {
    const Function *plan = frame->interpreter.function;
    if (!frame->snapshot) {
        frame->snapshot = NEW(&frame->arena, Snapshot);
        frame->snapshot->values = NEW_ARRAY(&frame->arena, Scalar, plan->node_count);
        frame->snapshot->arrays = NEW_ARRAY(&frame->arena, Value *, plan->arrays.count);
    }
    Snapshot *snapshot = frame->snapshot;
    memcpy(snapshot->values, frame->interpreter.values, sizeof(Scalar) * (size_t)plan->node_count);
    for (int id = 0; id < plan->arrays.count; id++) {
        snapshot->arrays[id] = frame->arrays[id];
        if (frame->arrays[id])
            frame->arrays[id]->holders++;
    }
    snapshot->rounds = run->rounds;
    snapshot->done = run->done;
    snapshot->progress = frame->walker->batch.progress;
    return snapshot;
}

static void go_back(Frame *frame, LoopRun *run, const Snapshot *snapshot) {
    const Function *plan = frame->interpreter.function;
    Walker *walker = frame->walker;
    memcpy(frame->interpreter.values, snapshot->values, sizeof(Scalar) * (size_t)plan->node_count);
    FOR_EACH (array, plan->arrays)
        assign(frame, *array, snapshot->arrays[(*array)->id]);
    run->rounds = snapshot->rounds;
    run->done = snapshot->done;
    walker->batch.progress = walker->batch.before = snapshot->progress;
    walker->execution->steps = snapshot->progress.calls;
    walker->execution->cells = snapshot->progress.cells;
    walker->speculation.has_failed = false;
    walker->speculation.answered = run;
    walker->speculation.answers_taken = 0;
}

const Node *speculate(Frame *frame, LoopRun *run, int rounds) {
    Walker *walker = frame->walker;
    Speculation *speculation = &walker->speculation;
    if (deferred_of(walker)->entries.count || walker->owed.count)
        settle(walker);
    const Snapshot *snapshot = take_snapshot(frame, run);
    speculation->run = run;
    speculation->may_guess = true;
    speculation->rounds = speculation->guesses.count = 0;
    walker->execution->applied |= LK_SPECULATION;

    const Node *leaving = NULL;
    int walked = 0;
    for (; walked < rounds && speculation->may_guess && run->rounds.left && !leaving; walked++) {
        if (walked == rounds - 1 && run->ends_settled) /* its last test is the wait */
            speculation->may_guess = false;
        leaving = walk_round(frame, run);
    }
    if (speculation->guesses.count && !speculation->has_failed)
        settle(walker);
    speculation->run = NULL;

    /* Without a queue, what there is to gain is tiles that span the rounds. */
    const Backend *backend = backend_of(walker);
    bool has_paid =
        !speculation->has_failed && walked > 1 &&
        (backend->queue || backend->target.forced || walker->batch.applied & LK_TIME_TILING);
    run->failures = has_paid ? 0 : (int)least(run->failures + 1, MOST_FAILURES);
    run->pause = (1 << run->failures) - 1;
    if (speculation->has_failed) {
        go_back(frame, run, snapshot);
        return NULL;
    }
    note_gap(walker, run, walked);
    for (int id = 0; id < frame->interpreter.function->arrays.count; id++)
        batch_release(&walker->batch, snapshot->arrays[id]);
    return leaving;
}
