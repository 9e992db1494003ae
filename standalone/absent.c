/* The parts of the library that an exported one leaves out. No call can ask for them, so these are
 * here only to keep them from being linked. */
#include "runtime/bridge.h"
#include "runtime/gpu.h"
#include "runtime/saving.h"
#include "threads/openmp.h"

Backend *gpu_backend(lk_run *run) {
    error_throw(&run->error, LK_ERROR_UNAVAILABLE, NOWHERE, "an exported plan has no GPU backend");
}

void gpu_require_gain(lk_run *run) {
    gpu_backend(run);
}

void gpu_close(Gpu *gpu) {
    (void)gpu;
}

bool saving_begin(lk_run *run) {
    error_set(&run->error, LK_ERROR_UNAVAILABLE, NOWHERE, "an exported plan has no checkpoints");
    return false;
}

lk_status saving_end(lk_run *run, lk_status status, bool is_on_ranks) {
    (void)run, (void)is_on_ranks;
    return status;
}

Saver *checkpoint_saver(Checkpoint *checkpoint) {
    (void)checkpoint;
    return NULL;
}

double checkpoint_progress(const Checkpoint *checkpoint) {
    (void)checkpoint;
    return 0;
}

bool checkpoint_has_suspended(const Checkpoint *checkpoint) {
    (void)checkpoint;
    return false;
}

void checkpoint_free(Checkpoint *checkpoint) {
    (void)checkpoint;
}

lk_lend_threads *openmp_lender(void) {
    return NULL;
}
