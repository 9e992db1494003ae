/* Walks a plan's loops: round by round, or several rounds at once where that is faster. */
#include <math.h>

#include "ir/work.h"
#include "plan/frame.h"

static const Node *walk_watched_round(Frame *frame, LoopRun *run) {
    Walker *walker = frame->walker;
    int64_t tests = run->tests, waits = walker->waits, steps = walker->batch.progress.steps;
    const Node *leaving = walk_round(frame, run);
    run->round_steps = walker->batch.progress.steps - steps;
    run->waits_at_tests = run->tests > tests && run->tests - tests >= walker->waits - waits;
    run->ends_settled = deferred_of(walker)->entries.count == 0;
    if (run->waits_at_tests)
        note_gap(walker, run, 1);
    return leaving;
}

const Node *walk_nest(Interpreter *interpreter, const Node *nest) {
    if (!op_is(nest->op, REPEATS))
        return interpret_nest(interpreter, nest);
    return walk_loop(interpreter->context, nest, interpret_bounds(interpreter, nest));
}

const Node *walk_loop(Frame *frame, const Node *nest, Rounds left) {
    Walker *walker = frame->walker;
    LoopRun run = {nest,
                   left,
                   .cells_before = walker->batch.progress.cells,
                   .steps_before = walker->batch.progress.steps,
                   .may_repeat = true,
                   .gap = NAN};
    run.outer = frame->innermost;
    double times = walker->times;
    walker->times *= nest->op == OP_FOR ? (double)run.rounds.left : GUESSED_TRIPS;
    frame->innermost = &run;
    const Node *leaving = NULL;
    while (run.rounds.left && !leaving && !walker->speculation.has_failed) {
        int rounds = run.waits_at_tests ? rounds_to_guess(frame, &run) : 0;
        if (rounds > 1)
            leaving = speculate(frame, &run, rounds);
        else if (!run.may_repeat || !repeat_rounds(frame, &run))
            leaving = walk_watched_round(frame, &run);
    }
    frame->innermost = run.outer;
    walker->times = times;
    walker->batch.begins_round = true;
    if (walker->speculation.answered == &run)
        walker->speculation.answered = NULL;
    return leaving;
}
