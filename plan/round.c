/* Where a batch had best end: before a round of a loop, or failing that before a statement. */
#include "base/numbers.h"
#include "plan/frame.h"

enum { FIRST_QUEUED_STEPS = 32, MOST_DOUBLINGS = 8, FEWEST_ROUNDS_LEFT = 8 };
enum { CELLS_OF_SHORT_STEP = 1 << 23 }; /* beside whose run its walk would show */

/* After a wait, a queue's batches start short and then double, so that the device works while the
 * host walks. To cut an inner loop would leave odd rounds, with shaders of their own. */
static bool device_may_be_idle(const Frame *frame, const LoopRun *run) {
    const Batch *batch = &frame->walker->batch;
    if (!backend_of(frame->walker)->queue || run->outer || run->rounds.left < FEWEST_ROUNDS_LEFT ||
        frame->walker->is_in_stretch || backend_of(frame->walker)->target.forced & LK_TIME_TILING ||
        batch->steps.count < FIRST_QUEUED_STEPS << least(batch->unawaited, MOST_DOUBLINGS) ||
        (batch->progress.cells - batch->before.cells) / (uint64_t)batch->steps.count >
            CELLS_OF_SHORT_STEP)
        return false;
    for (const Frame *caller = frame->caller; caller; caller = caller->caller)
        if (caller->innermost)
            return false;
    return true;
}

const Node *walk_round(Frame *frame, LoopRun *run) {
    Walker *walker = frame->walker;
    if (batch_mark_round(&walker->batch) || device_may_be_idle(frame, run))
        flush(walker);
    if (items_are_due(walker, NULL) || speculation_is_overdue(walker))
        settle(walker);
    if (walker->execution->saver)
        walker->execution->saver->pause(walker->execution->saver, run->loop);
    run->done++;
    return interpret_round(&frame->interpreter, run->loop, &run->rounds);
}

void reach_statement(Walker *walker, const Node *site) {
    Batch *batch = &walker->batch;
    if (!walker->execution->saver ||
        batch->progress.steps - batch->round_first_step < batch->most_steps)
        return;
    batch->round_first_step = batch->progress.steps;
    flush(walker);
    walker->execution->saver->pause(walker->execution->saver, site);
}
