#include "runtime/saving.h"

#include "base/memory.h"
#include "runtime/api.h"

static const double USUAL_SECONDS = 60;

static OwnedArray *allocate(void *context, int64_t bytes) {
    lk_run *run = context;
    return run->services->allocate(run, bytes);
}

bool saving_begin(lk_run *run) {
    const lk_run_options *options = &run->options;
    const lk_program *program = run->plan->program;
    checkpoint_free(run->checkpoint);
    run->checkpoint = NULL;
    if (!options->checkpoint)
        return true;
    run->checkpoint = checkpoint_new(
        &run->error,
        (CheckpointOptions){options->checkpoint,
                            options->checkpoint_every ? options->checkpoint_every : USUAL_SECONDS,
                            program->defines.items, program->defines.count, &run->wants_suspending,
                            &run->progress, run, allocate, program->sources.items,
                            program->sources.count});
    if (!run->checkpoint)
        error_set_out_of_memory(&run->error, (int64_t)memory_refused_bytes(), OWN_RECORDS);
    return run->checkpoint;
}

static lk_status remove_checkpoint(lk_run *run) {
    Checkpoint *checkpoint = run->checkpoint;
    run->checkpoint = NULL;
    return checkpoint_remove(checkpoint);
}

lk_status saving_end(lk_run *run, lk_status status, bool is_on_ranks) {
    atomic_store(&run->wants_suspending, false);
    run->report.resumed = checkpoint_has_resumed(run->checkpoint);
    checkpoint_close(run->checkpoint);
    if (status == LK_OK)
        return run->options.keep_checkpoint || is_on_ranks ? LK_OK : remove_checkpoint(run);
    checkpoint_free(run->checkpoint);
    run->checkpoint = NULL;
    return status;
}

void lk_run_suspend(lk_run *run) {
    if (run && run->checkpoint_path)
        atomic_store(&run->wants_suspending, true);
    else
        lk_run_cancel(run);
}

lk_status lk_run_remove_checkpoint(lk_run *run) {
    API_REQUIRE(run);
    if (run->is_started)
        return api_fail(LK_ERROR_USAGE, "the run is under way: call lk_run_wait() first");
    return run->has_results && remove_checkpoint(run) ? api_report(&run->error) : LK_OK;
}
