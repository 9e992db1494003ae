/* One round of a loop, which is where a batch had best end. */
#include "plan/frame.h"

const Node *walk_round(Frame *frame, LoopRun *run) {
    Walker *walker = frame->walker;
    if (batch_mark_round(&walker->batch))
        flush(walker);
    if (items_are_due(walker, NULL) || speculation_is_overdue(walker))
        settle(walker);
    if (walker->execution->saver)
        walker->execution->saver->before_round(walker->execution->saver, frame);
    run->done++;
    return interpret_round(&frame->interpreter, run->loop, &run->rounds);
}
