/* Sends the scout out from a frame, and brings back what it found. See plan/scout.h. */
#include "base/numbers.h"
#include "plan/frame.h"

enum { FIRST_GUESSES = 4, MOST_FAILURES = 10, PINNED = 1 << 20 };

typedef struct Outing {
    Walker *walker; /* the scout's */
    const Node *loop;
    uint64_t trips;
    int reached;
} Outing;

static void scout_loop(void *context) {
    Outing *outing = context;
    scout_rounds(&outing->walker->scout, outing->loop, outing->trips);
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
    scouts->execution = scouts->batch.execution = walker->execution;
    scouts->batch.is_scouts = true;
    scouts->origin = frame;
    scouts->scout = (Scout){&copy->interpreter, .wanted = wanted};
    arena_reset(&copy->arena);
    copy->depth = frame->depth;
    copy->arrays = (Value **)arena_copy(&copy->arena, (const void *)frame->arrays,
                                        sizeof(Value *) * (size_t)plan->arrays.count);
    copy->interpreter = frame->interpreter;
    copy->interpreter.arena = &copy->arena;
    copy->interpreter.context = copy;
    copy->interpreter.locals = NULL;
    copy->interpreter.values = arena_copy(&copy->arena, frame->interpreter.values,
                                          sizeof(Scalar) * (size_t)plan->node_count);
    return scouts;
}

/* Returns how many guesses were reached. The frame's own values come back as they were. */
static int scout(Frame *frame, const Node *loop, uint64_t trips, int wanted) {
    Error *error = frame->walker->error;
    batch_run(&frame->walker->batch, false);
    Outing outing = {set_out(frame, wanted), loop, .trips = trips};
    int count = frame->interpreter.function->arrays.count;
    int *holders = NEW_ARRAY(&outing.walker->root.arena, int, count);
    for (int i = 0; i < count; i++)
        holders[i] = frame->arrays[i] ? frame->arrays[i]->holders : 0;
    for (int i = 0; i < count; i++)
        if (frame->arrays[i])
            frame->arrays[i]->holders = PINNED;

    error_try(error, scout_loop, &outing); /* the walker will meet any real fault itself */
    lk_status status = error_try(error, run_scouted_steps, &outing);
    free_streams(outing.walker);
    batch_clear(&outing.walker->batch);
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

static void find_call(Node *node, void *frame) {
    if (node == ((Frame *)frame)->scalar_call)
        ((Frame *)frame)->scalar_call = NULL;
}

uint64_t scout_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips) {
    Frame *frame = interpreter->context;
    Walker *walker = frame->walker;
    if (!frame->scalar_call || walker->guesses_taken < walker->guesses_reached)
        return 0;
    block_visit(&loop->body, find_call, frame);
    if (frame->scalar_call)
        return 0;
    if (!frame->luck)
        frame->luck = NEW_ARRAY(&frame->arena, Luck, interpreter->function->node_count);
    Luck *luck = &frame->luck[loop->id];
    if (luck->pause) {
        luck->pause--;
        return 0;
    }
    int reached = scout(frame, loop, trips, (int)most(luck->wanted, FIRST_GUESSES));
    walker->guesses_reached = reached;
    walker->guesses_taken = 0;
    luck->wanted =
        reached == walker->scouts_walker->scout.guesses.count ? 2 * reached : reached / 2;
    luck->failures = reached > 1 ? 0 : (int)least(luck->failures + 1, MOST_FAILURES);
    luck->pause = (1 << luck->failures) - 1;
    return 0;
}
