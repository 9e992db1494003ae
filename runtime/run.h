/* The run behind the public handle. */
#pragma once

#include <pthread.h>

#include "checkpoint/checkpoint.h"
#include "plan/preview.h"
#include "plan/walk.h"
#include "runtime/program.h"
#include "runtime/services.h"
#include "threads/event_count.h"
#include "threads/fork.h"

#define STREAM_NEEDS_OWN_OUTPUT                                                                    \
    "'%s' is emitted item by item, so its output must be dense, and no argument's"

struct lk_run {
    const lk_plan *plan;
    lk_engine *engine;
    const Services *services;
    lk_run_options options;
    Error error;
    Arena scratch; /* emptied by each call that uses it */
    Argument *arguments;
    bool *is_set;
    Result *results;
    Loan *loans;       /* by parameter and then by result; null until there is one. See loans.h */
    Arena loans_arena; /* emptied by each execution that has them */
    bool is_measured;  /* by a diagnostic, which needs the arguments again, and dense results */

    Walker *walker;
    struct Rerun *rerun;                /* or null: see rerun.h */
    Backend *backends[LK_BACKEND_AUTO]; /* each made when first needed */
    Execution execution;
    StopFlag stop;
    _Atomic uint64_t executions_ended, cancelled_execution; /* see cancelling.c */
    atomic_int cancels_under_way;
    bool compiles_first;
    _Atomic double progress;
    double expected_cells, last_progress_time;
    bool has_results;
    lk_report report;
    char fallback_reason[1024];
    int64_t items_taken, items_to_skip; /* so that after a GPU fails, none is emitted twice */

    char *checkpoint_path;  /* the run's copy of the option */
    Checkpoint *checkpoint; /* of the execution under way, or of a successful one; or null */
    atomic_bool wants_suspending;

    /* For an execution on a thread of its own. */
    bool is_started;
    pthread_t thread;
    unsigned fork_depth; /* at which that thread exists */
    atomic_bool has_ended;
    EventCount ended;
    lk_status status;
};

/* The child of a fork has such a run only as its thread left it, in the middle of anything. */
static inline bool run_stayed_in_parent(const lk_run *run) {
    return run->is_started && run->fork_depth != fork_depth();
}

/* Whether a parameter, or for `index` past those a result, is strided. */
static inline bool run_has_loan(const lk_run *run, int index) {
    return run->loans && run->loans[index].view.data;
}

/* Returns why the execution is stopped already, or LK_OK. */
lk_status run_begin_execution(lk_run *run);
/* Moves on to the next execution's number. A plain cancel still waits, unless this one has begun.
 */
void run_end_execution(lk_run *run, bool has_begun);

/* That the memory is no part of a result which the next execution frees. A failure is left in the
 * run's error. */
lk_status run_check_old_result(lk_run *run, const lk_view *memory, const char *name);

/* Each of these reports its own failure. */

/* Finds a parameter or a result by name. */
lk_status run_find_port(const lk_run *run, bool is_result, const char *name, int *index);
/* That every parameter has a value, and with `needs_data` that arrays are more than shapes. */
lk_status run_check_arguments(const lk_run *run, bool needs_data);
/* Calls `body`, which may throw to the run's error, with the run's scratch arena emptied. */
lk_status run_try(lk_run *run, void (*body)(void *context), void *context);
/* Executes the run on a backend of the caller's, which throws to the run's error and polls its stop
 * flag. This is how diagnostics and the MPI library run a plan. */
lk_status run_execute_on(lk_run *run, Backend *backend);
