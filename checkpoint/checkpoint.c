/* A checkpoint's life, and when it is saved. */
#include "checkpoint/checkpoint.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "checkpoint/state.h"

/* A run can be saved only between batches, and SIGKILL follows SIGTERM closely. So a batch is held
 * to the first of these times, or to the second if it would be too short for deep time tiles. */
static const double BATCH_SECONDS = 1, TILED_BATCH_SECONDS = 5, TILED_BATCH_STEPS = 192;
enum {
    BATCH_GROWTH = 8,        /* from one look at the clock to the next */
    LONGEST_BATCH = 1 << 24, /* steps */
    MOST_ROUNDS_UNSEEN = 4096,
    MOST_STEPS_UNSEEN = 256 /* by ranks, whose every look is a collective call */
};

static void open_files(Checkpoint *checkpoint, Frame *root) {
    if (!root->interpreter.function->place.source)
        error_throw(checkpoint->error, LK_ERROR_USAGE, NOWHERE,
                    "a traced plan has no source, so it cannot have a checkpoint");
    checkpoint->has_files = true;
    files_name(&checkpoint->files, &checkpoint->lasting, checkpoint->options.path);
    if (is_first_process(checkpoint))
        files_lock(&checkpoint->files);
    checkpoint->stripe = arena_alloc(&checkpoint->lasting, PIECE_BYTES);
    checkpoint->identity = identify_run(checkpoint, root);
    checkpoint->save_time = clock_seconds();
}

/* A walk that follows a failed one starts from the last save too. */
static bool resume(Saver *saver, Frame *root) {
    Checkpoint *checkpoint = (Checkpoint *)saver;
    Walker *walker = checkpoint->walker = root->walker;
    checkpoint->ranked = backend_of(walker)->ranked;
    if (!checkpoint->identity.plan)
        open_files(checkpoint, root);
    files_have_committed(&checkpoint->files, true);
    add_up(checkpoint, 0);
    if (walker->batch.replay_from < 0)
        walker->batch.most_steps = 1;
    checkpoint->look_time = clock_seconds();
    checkpoint->look_steps = checkpoint->rounds_unseen = 0;
    if (resume_run(checkpoint))
        return true;
    open_log(checkpoint, NULL);
    return false;
}

static void see_item(Saver *saver, int result, const ArrayShare *item) {
    Checkpoint *checkpoint = (Checkpoint *)saver;
    if (!checkpoint->is_resuming)
        log_item(checkpoint, result, item);
}

/* ---- When to save. All ranks look at the same places, and go by the first one's clock ---- */

static bool is_time_to_look(Checkpoint *checkpoint) {
    const Batch *batch = &checkpoint->walker->batch;
    /* One process can stop at once, though not before a resumed run has got further. */
    if (!checkpoint->ranked && checkpoint->rounds_unseen &&
        atomic_load_explicit(checkpoint->options.wants_suspending, memory_order_relaxed))
        return true;
    int64_t unseen = checkpoint->ranked ? least(batch->most_steps / 4, MOST_STEPS_UNSEEN) : 0;
    return batch->before.steps - checkpoint->look_steps > unseen ||
           ++checkpoint->rounds_unseen >= MOST_ROUNDS_UNSEEN;
}

static int64_t steps_for_next_batch(const Checkpoint *checkpoint, double now) {
    const Batch *batch = &checkpoint->walker->batch;
    int64_t steps = batch->before.steps - checkpoint->look_steps;
    if (steps <= 0)
        return batch->most_steps;
    double rate = (double)steps / (now - checkpoint->look_time);
    double wanted = fmax(rate * BATCH_SECONDS, fmin(rate * TILED_BATCH_SECONDS, TILED_BATCH_STEPS));
    wanted = fmin(wanted, rate * checkpoint->options.every);
    int64_t allowed = least(most(batch->most_steps, BATCH_GROWTH * steps), LONGEST_BATCH);
    return (int64_t)fmax(1, fmin(wanted, (double)allowed));
}

static void look_at_clock(Checkpoint *checkpoint) {
    enum { SUSPENDS, IS_DUE, BATCH_STEPS, ANSWERS };
    Batch *batch = &checkpoint->walker->batch;
    double now = clock_seconds();
    uint64_t answers[ANSWERS] = {[SUSPENDS] = atomic_load(checkpoint->options.wants_suspending)};
    if (is_first_process(checkpoint)) { /* a slow disk makes saves rarer, and not the run slower */
        answers[IS_DUE] = files_have_committed(&checkpoint->files, false) &&
                          now - checkpoint->save_time >= checkpoint->options.every;
        answers[BATCH_STEPS] = (uint64_t)steps_for_next_batch(checkpoint, now);
    }
    if (checkpoint->ranked)
        checkpoint->ranked->add_up(backend_of(checkpoint->walker), answers, ANSWERS);
    checkpoint->wants_suspending = answers[SUSPENDS];
    checkpoint->wants_saving = answers[SUSPENDS] || answers[IS_DUE];
    batch->most_steps = (int64_t)answers[BATCH_STEPS];
    if (batch->before.steps != checkpoint->look_steps)
        checkpoint->look_time = now;
    checkpoint->look_steps = batch->before.steps;
    checkpoint->rounds_unseen = 0;
}

_Noreturn static void suspend(Checkpoint *checkpoint) {
    files_have_committed(&checkpoint->files, true);
    add_up(checkpoint, 0);
    checkpoint->has_suspended = true;
    error_throw(checkpoint->error, LK_ERROR_CANCELLED, NOWHERE,
                "the run was stopped, and saved in %s; run it again to resume",
                checkpoint->files.state.name);
}

static void pause_at(Saver *saver, const Node *place) {
    Checkpoint *checkpoint = (Checkpoint *)saver;
    const Walker *walker = checkpoint->walker;
    if (checkpoint->is_resuming || walker->batch.replay_from >= 0 || walker->speculation.run ||
        walker->speculation.answered || !place->site)
        return;
    if (is_time_to_look(checkpoint))
        look_at_clock(checkpoint);
    if (!checkpoint->wants_saving || !save_run(checkpoint, place))
        return;
    if (checkpoint->wants_suspending)
        suspend(checkpoint);
    checkpoint->wants_saving = false;
    checkpoint->save_time = checkpoint->look_time = clock_seconds();
    checkpoint->look_steps = walker->batch.before.steps;
}

/* ---- Life ---- */

Checkpoint *checkpoint_new(Error *error, CheckpointOptions options) {
    Checkpoint *checkpoint = memory_new(sizeof *checkpoint);
    Arena empty = {.error = error};
    if (checkpoint)
        *checkpoint = (Checkpoint){
            {resume, pause_at, see_item}, options, error, empty, empty, .reading = empty};
    return checkpoint;
}

Saver *checkpoint_saver(Checkpoint *checkpoint) {
    return &checkpoint->saver;
}

bool checkpoint_has_resumed(const Checkpoint *checkpoint) {
    return checkpoint->has_resumed;
}

double checkpoint_progress(const Checkpoint *checkpoint) {
    return checkpoint->earlier_progress;
}

bool checkpoint_has_suspended(const Checkpoint *checkpoint) {
    return checkpoint->has_suspended;
}

void checkpoint_close(Checkpoint *checkpoint) {
    if (checkpoint->has_files)
        files_close(&checkpoint->files);
}

lk_status checkpoint_remove(Checkpoint *checkpoint) {
    int failure = checkpoint && checkpoint->has_files ? files_unlock(&checkpoint->files, true) : 0;
    lk_status status = failure ? error_set(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                                           "cannot remove the checkpoint %s: %s",
                                           checkpoint->files.state.name, strerror(failure))
                               : LK_OK;
    checkpoint_free(checkpoint);
    return status;
}

void checkpoint_free(Checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    if (checkpoint->has_files)
        files_unlock(&checkpoint->files, false);
    arena_free(&checkpoint->lasting);
    arena_free(&checkpoint->scratch);
    arena_free(&checkpoint->reading);
    memory_free(checkpoint);
}
