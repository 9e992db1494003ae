/* Goes round a plan's loop ahead of the walker, past tests of scalars that are still to be
 * computed.
 *
 * The scout guesses that each test will come out as it did last time, and adds a step that has the
 * device check that. The device runs those rounds by itself, and stops at the first wrong guess.
 * The walker then follows, makes the same entries on the tape, and finds its steps already done. */
#include "base/numbers.h"
#include "plan/frame.h"

enum { FIRST_GUESSES = 4, MOST_FAILURES = 10, PINNED = 1 << 20 };

typedef struct Outing {
    Walker *walker; /* the scout's */
    const Node *loop;
    uint64_t trips;
    int reached;
} Outing;

/* Only a whole number is likely to repeat. If the guess is wrong the walker goes on from here, so
 * the step keeps every array of the frame. */
void scout_guess(Frame *frame, const Node *value) {
    Walker *walker = frame->walker;
    if (frame != &walker->root || type_is_float(value->type) || walker->guesses == MOST_GUESSES)
        scout_give_up(walker->error);
    const Function *plan = frame->interpreter.function;
    Scalar likely = frame->interpreter.values[value->id];
    Step step = {STEP_GUESS, .values = NEW_ARRAY(&frame->arena, Value *, plan->arrays.count),
                 .entries = tape_of(walker)->entries.count,
                 .guess = {(int)operand_of(frame, value).scalar.whole, likely}};
    for (int i = 0; i < plan->arrays.count; i++)
        if (frame->arrays[i])
            step.values[step.count++] = frame->arrays[i];
    step.input_count = step.count;
    batch_add(&walker->batch, step);
    hold_operand(frame, value, (Operand){.scalar = likely});
    walker->guesses++;
    if (batch_is_full(&walker->batch))
        scout_give_up(walker->error);
}

/* It throws where it can go no further; the steps up to its last guess are good all the same. */
static void scout_loop(void *context) {
    Outing *outing = context;
    interpret_rounds(&outing->walker->root.interpreter, outing->loop, outing->trips);
}

static void run_scouted_steps(void *context) {
    Outing *outing = context;
    Batch *batch = &outing->walker->batch;
    Backend *backend = batch->execution->backend;
    int count = batch->steps.count;
    while (count && batch->steps.items[count - 1].kind != STEP_GUESS)
        count--;
    outing->reached = count ? backend->run_ahead(backend, batch->steps.items, count) : 0;
}

static Walker *set_out(const Frame *frame, int wanted) {
    Walker *walker = frame->walker;
    if (!walker->scouts_walker)
        walker->scouts_walker = error_need(walker->error, walker_new(walker->error));
    Walker *scouts = walker->scouts_walker;
    const Function *plan = frame->interpreter.function;
    Frame *copy = &scouts->root;
    Arena *arena = &copy->arena;
    scouts->execution = scouts->batch.execution = walker->execution;
    scouts->batch.is_scouts = true;
    scouts->batch.replay_from = -1;
    scouts->guesses = 0;
    scouts->guesses_wanted = wanted;
    arena_reset(arena);
    copy->depth = frame->depth;
    copy->facts = (Facts){frame->facts.of, .context = copy};
    copy->arrays = (Value **)arena_copy(arena, (const void *)frame->arrays,
                                        sizeof(Value *) * (size_t)plan->arrays.count);
    copy->entries = arena_copy(arena, frame->entries, sizeof(int) * (size_t)plan->node_count);
    copy->interpreter = frame->interpreter;
    copy->interpreter.arena = arena;
    copy->interpreter.context = copy;
    copy->interpreter.locals = NULL;
    copy->interpreter.values =
        arena_copy(arena, frame->interpreter.values, sizeof(Scalar) * (size_t)plan->node_count);
    return scouts;
}

/* Takes back the scout's entries. What the device has made of them stays, for the walker. */
static void wind_back(Tape *tape, const Tape *before) {
    tape->entries.count = before->entries.count;
    tape->asserted = before->asserted;
    for (int i = 0; i < RECENT_ENTRIES; i++)
        tape->recent[i] = before->recent[i];
}

/* Returns how many guesses were reached. The frame's own values come back as they were. */
static int scout(Frame *frame, const Node *loop, uint64_t trips, int wanted) {
    Error *error = frame->walker->error;
    batch_run(&frame->walker->batch, false);
    Outing outing = {set_out(frame, wanted), loop, .trips = trips};
    Tape before = *tape_of(frame->walker);
    int count = frame->interpreter.function->arrays.count;
    int *holders = NEW_ARRAY(&outing.walker->root.arena, int, count);
    for (int i = 0; i < count; i++)
        holders[i] = frame->arrays[i] ? frame->arrays[i]->holders : 0;
    for (int i = 0; i < count; i++)
        if (frame->arrays[i])
            frame->arrays[i]->holders = PINNED;

    error_try(error, scout_loop, &outing); /* the walker will meet any real fault itself */
    lk_status status = error_try(error, run_scouted_steps, &outing);
    free_items(outing.walker);
    batch_clear(&outing.walker->batch);
    wind_back(tape_of(frame->walker), &before);
    for (int i = 0; i < count; i++) {
        if (frame->arrays[i]) {
            frame->arrays[i]->holders = holders[i];
            frame->arrays[i]->last_step = -1;
        }
    }
    frame->walker->batch.running = status != LK_OK;
    if (status)
        error_rethrow(error);
    return outing.reached;
}

static void find_wait(Node *node, void *frame) {
    if (node == ((Frame *)frame)->waited_at)
        ((Frame *)frame)->waited_at = NULL;
}

uint64_t scout_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips) {
    Frame *frame = interpreter->context;
    Walker *walker = frame->walker;
    if (walker->batch.is_scouts && walker->guesses >= walker->guesses_wanted)
        scout_give_up(walker->error);
    if (walker->batch.is_scouts || !frame->waited_at || walker->guesses_ahead)
        return 0;
    block_visit(&loop->body, find_wait, frame);
    if (frame->waited_at)
        return 0;
    if (!frame->luck)
        frame->luck = NEW_ARRAY(&frame->arena, Luck, interpreter->function->node_count);
    Luck *luck = &frame->luck[loop->id];
    if (luck->pause) {
        luck->pause--;
        return 0;
    }
    int reached = scout(frame, loop, trips, (int)most(luck->wanted, FIRST_GUESSES));
    walker->guesses_ahead = reached;
    luck->wanted = reached == walker->scouts_walker->guesses ? 2 * reached : reached / 2;
    luck->failures = reached > 1 ? 0 : (int)least(luck->failures + 1, MOST_FAILURES);
    luck->pause = (1 << luck->failures) - 1;
    return 0;
}
