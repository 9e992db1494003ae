/* Executing a run: the choice of backend, the checks before it, progress, and stopping. */
#include <math.h>
#include <stdio.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/store.h"
#include "backends/reference/reference.h"
#include "base/clock.h"
#include "base/memory.h"
#include "plan/checks.h"
#include "runtime/api.h"
#include "runtime/array.h"
#include "runtime/complex.h"
#include "runtime/gpu.h"
#include "runtime/loans.h"
#include "runtime/rerun.h"
#include "runtime/saving.h"
#include "threads/thread.h"
#include "threads/watchdog.h"

static const double PROGRESS_SECONDS = 0.1;

/* ---- What the walker calls ---- */

/* The host's code gets IEEE arithmetic, whatever the plan's mode. */
#define CALL_HOST(run, call)                                                                       \
    do {                                                                                           \
        FloatMode mode = float_mode_enter(LK_MATH_STRICT);                                         \
        bool goes_on = (run)->options.call;                                                        \
        float_mode_restore(mode);                                                                  \
        if (!goes_on)                                                                              \
            error_throw(&(run)->error, LK_ERROR_CANCELLED, NOWHERE, "the run was cancelled");      \
    } while (0)

static void look_ahead(void *context) {
    lk_run *run = context;
    arena_reset(&run->scratch);
    Preview preview = preview_plan(&run->scratch, run->plan->function, run->arguments, NULL, NULL);
    int64_t needed = preview.least_bytes, limit = store_limit(run->engine->machine->store);
    for (int i = 0; i < run->plan->function->results.count; i++) {
        const lk_view *output = &run->results[i].output;
        if (!output->data)
            continue;
        check_output(&run->scratch, &run->plan->function->results.items[i], output->shape,
                     preview.results[i].shape);
        needed -= view_bytes(output);
    }
    if (run->execution.backend->ranked)
        needed /= run->execution.backend->ranked->processes;
    if (needed > limit)
        throw_over_limit(&run->error, needed, limit, "its arrays");
    run->expected_cells = preview.cells;
}

static void after_batch(void *context) {
    lk_run *run = context;
    double earlier = run->checkpoint ? checkpoint_progress(run->checkpoint) : 0;
    double fraction = run->expected_cells > 0
                          ? fmin(earlier + (double)run->execution.cells / run->expected_cells, 1)
                      : run->expected_cells < 0 ? -1
                                                : 1;
    atomic_store_explicit(&run->progress, fraction, memory_order_relaxed);
    if (!run->options.on_progress || rough_seconds() < run->last_progress_time + PROGRESS_SECONDS)
        return;
    run->last_progress_time = clock_seconds();
    CALL_HOST(run, on_progress(run->options.context, fraction));
}

static void take_item(void *context, const Port *result, const lk_view *item) {
    lk_run *run = context;
    if (run->items_to_skip) {
        run->items_to_skip--;
        return;
    }
    run->items_taken++;
    lk_view shown = view_for_host(*item, result->is_complex);
    CALL_HOST(run, on_emit(run->options.context, result->name, &shown));
}

static void take_line(void *context, const char *line) {
    lk_run *run = context;
    if (run->options.on_print)
        CALL_HOST(run, on_print(run->options.context, line));
    else
        fprintf(stderr, "%s\n", line);
}

/* ---- One execution. These leave their failure in the run's error. ---- */

static bool overlap(const lk_view *a, const lk_view *b) {
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return first && second && first < second + (uintptr_t)view_bytes(b) &&
           second < first + (uintptr_t)view_bytes(a);
}

static lk_status check_overlaps(lk_run *run) {
    const Function *plan = run->plan->function;
    for (int i = 0; i < plan->results.count; i++) {
        const lk_view *output = &run->results[i].output;
        const char *other = NULL;
        for (int k = 0; output->data && k < plan->parameters.count; k++)
            if (plan->parameters.items[k].rank && overlap(output, &run->arguments[k].view))
                other = plan->parameters.items[k].name;
        for (int k = 0; output->data && k < i; k++)
            if (overlap(output, &run->results[k].output))
                other = plan->results.items[k].name;
        if (other)
            return error_set(&run->error, LK_ERROR_ARGUMENT, NOWHERE, OUTPUT_OVERLAPS,
                             plan->results.items[i].name, other);
    }
    return LK_OK;
}

/* An execution first frees the results of the last, unless an argument holds one whole. */
lk_status run_check_old_result(lk_run *run, const lk_view *memory, const char *name) {
    const Function *plan = run->plan->function;
    for (int i = 0; i < plan->results.count; i++) {
        const OwnedArray *old = run->results[i].owned;
        if (old && atomic_load(&old->holders) == 1 && overlap(memory, &old->view))
            return error_set(&run->error, LK_ERROR_ARGUMENT, NOWHERE,
                             "the memory of '%s' overlaps the last result '%s', which this "
                             "execution frees; keep that with lk_run_result_array()",
                             name, plan->results.items[i].name);
    }
    return LK_OK;
}

static lk_status check_old_results(lk_run *run) {
    const Function *plan = run->plan->function;
    lk_status status = LK_OK;
    for (int i = 0; i < plan->parameters.count && !status; i++)
        if (plan->parameters.items[i].rank)
            status =
                run_check_old_result(run, &run->arguments[i].view, plan->parameters.items[i].name);
    for (int i = 0; i < plan->results.count && !status; i++)
        status = run_check_old_result(run, &run->results[i].output, plan->results.items[i].name);
    return status;
}

static lk_status fetch_arguments(lk_run *run) {
    for (int i = 0; i < run->plan->function->parameters.count; i++) {
        Argument *argument = &run->arguments[i];
        if (argument->owned && owned_fetch(argument->owned, &run->error))
            return run->error.status;
        if (argument->owned)
            argument->view.data = argument->owned->view.data;
    }
    return LK_OK;
}

static lk_status walk_on(lk_run *run, Backend *backend) {
    if (!backend)
        return error_set_out_of_memory(&run->error, (int64_t)memory_refused_bytes(), OWN_RECORDS);
    if (check_overlaps(run) || check_old_results(run))
        return run->error.status;
    run->execution =
        (Execution){run->plan->function,
                    run->arguments,
                    run->results,
                    backend,
                    &run->stop,
                    &run->plan->program->derived,
                    run,
                    look_ahead,
                    after_batch,
                    .take_item = run->options.on_emit ? take_item : NULL,
                    .take_line = take_line,
                    .saver = run->checkpoint ? checkpoint_saver(run->checkpoint) : NULL,
                    .memory_limit = store_limit(run->engine->machine->store)};
    return run->loans ? walk_with_loans(run) : walk(run->walker, &run->execution);
}

static lk_status walk_on_host(lk_run *run, lk_backend kind) {
    Backend **backend = &run->backends[kind];
    if (!*backend)
        *backend = kind == LK_BACKEND_CPU
                       ? cpu_new(run->engine->machine, &run->options, &run->error, &run->stop)
                       : reference_new(&run->error, &run->stop);
    if (*backend && kind == LK_BACKEND_CPU)
        cpu_let_interpret(*backend, !run->compiles_first && !run->is_measured);
    return fetch_arguments(run) ? run->error.status : walk_on(run, *backend);
}

static void prepare_gpu(void *context) {
    lk_run *run = context;
    if (run->options.backend == LK_BACKEND_AUTO)
        gpu_require_gain(run);
    gpu_backend(run);
}

static lk_status walk_on_gpu(lk_run *run) {
    lk_status status = error_try(&run->error, prepare_gpu, run);
    if (!status && run->checkpoint) /* which knows the arguments by their elements */
        status = fetch_arguments(run);
    return status ? status : walk_on(run, run->backends[LK_BACKEND_WEBGPU]);
}

/* Where the GPU fails, the CPU starts again from the arguments. */
static lk_status walk_on_either(lk_run *run) {
    run->items_taken = 0;
    lk_status status = walk_on_gpu(run);
    if (status == LK_OK || status == LK_ERROR_CANCELLED || status == LK_ERROR_TIMEOUT ||
        status == LK_ERROR_CHECKPOINT)
        return status;
    snprintf(run->fallback_reason, sizeof run->fallback_reason, "%s", run->error.cause);
    run->report.fallback_reason = run->fallback_reason;
    run->items_to_skip = run->items_taken;
    status = walk_on_host(run, LK_BACKEND_CPU);
    run->items_to_skip = 0;
    return status;
}

static lk_status walk_on_chosen(lk_run *run) {
    lk_backend backend = run->options.backend;
    return backend == LK_BACKEND_WEBGPU ? walk_on_gpu(run)
           : backend == LK_BACKEND_AUTO ? walk_on_either(run)
                                        : walk_on_host(run, backend);
}

static lk_status execute(lk_run *run, Backend *backend) {
    double start = run->last_progress_time = clock_seconds();
    if (!backend && !run_begin_execution(run) && rerun_try(run)) {
        atomic_store_explicit(&run->progress, 1, memory_order_relaxed);
        run->report.run_ms = 1e3 * (clock_seconds() - start);
        return LK_OK;
    }
    run->report =
        (lk_report){sizeof run->report, .device = run->engine->machine->topology.processor,
                    .emulated_fma = !math_has_fma(), .schedule = ""};
    run->expected_cells = 0;
    atomic_store_explicit(&run->progress, 0, memory_order_relaxed);

    Watchdog *watchdog =
        run->options.timeout > 0 ? watchdog_start(&run->stop, run->options.timeout) : NULL;
    lk_status status = run_begin_execution(run);
    if (run->checkpoint_path && !saving_begin(run))
        status = run->error.status;
    if (run->options.timeout > 0 && !watchdog)
        status = error_set(&run->error, LK_ERROR_MEMORY, NOWHERE,
                           "the thread that watches the run's timeout could not be started");
    else if (!status)
        status = !backend               ? walk_on_chosen(run)
                 : fetch_arguments(run) ? run->error.status
                                        : walk_on(run, backend);
    watchdog_stop(watchdog);

    bool has_suspended = run->checkpoint && checkpoint_has_suspended(run->checkpoint);
    if (run->checkpoint)
        status = saving_end(run, status, backend && backend->ranked);

    if (status == LK_ERROR_TIMEOUT)
        error_set(&run->error, status, NOWHERE, "the run timed out after %g seconds",
                  run->options.timeout);
    else if (status == LK_ERROR_CANCELLED && !has_suspended)
        error_set(&run->error, status, NOWHERE, "the run was cancelled");
    else if (status == LK_OK)
        atomic_store_explicit(&run->progress, 1, memory_order_relaxed);
    run->has_results = status == LK_OK;
    run->report.run_ms = 1e3 * (clock_seconds() - start);
    run->report.steps = run->execution.steps;
    run->report.cells = run->execution.cells;
    run->report.applied = run->execution.applied;
    rerun_note(run, status);
    return status;
}

/* ---- The public calls ---- */

static lk_status check_before_executing(lk_run *run) {
    lk_status status = run_check_arguments(run, true);
    if (status && run && !run->is_started)
        run_end_execution(run, false);
    return status;
}

lk_status run_execute_on(lk_run *run, Backend *backend) {
    lk_status status = check_before_executing(run);
    if (status)
        return status;
    status = execute(run, backend);
    run_end_execution(run, true);
    return status ? api_report(&run->error) : LK_OK;
}

lk_status lk_run_execute(lk_run *run) {
    return run_execute_on(run, NULL);
}

static void *execute_apart(void *context) {
    lk_run *run = context;
    pool_place_thread(run->engine->machine->pool);
    run->status = execute(run, NULL);
    atomic_store(&run->has_ended, true);
    event_count_notify(&run->ended);
    return NULL;
}

lk_status lk_run_start(lk_run *run) {
    lk_status status = check_before_executing(run);
    if (status)
        return status;
    atomic_store(&run->has_ended, false);
    atomic_store(&run->progress, 0);
    run->is_started = true;
    run->fork_depth = fork_depth();
    if (thread_start(&run->thread, execute_apart, run))
        return LK_OK;
    run->is_started = false;
    run_end_execution(run, false);
    return api_fail(LK_ERROR_MEMORY, "cannot start a thread for the run");
}

bool lk_run_poll(lk_run *run, double seconds) {
    double deadline = clock_seconds() + seconds;
    while (run && run->is_started && !run_stayed_in_parent(run)) {
        unsigned key = event_count_prepare(&run->ended);
        double left = deadline - clock_seconds();
        if (atomic_load(&run->has_ended) || !(left > 0))
            return atomic_load(&run->has_ended);
        event_count_wait(&run->ended, key, left);
    }
    return true;
}

lk_status lk_run_wait(lk_run *run) {
    API_REQUIRE(run);
    if (!run->is_started)
        return api_fail(LK_ERROR_USAGE, "lk_run_wait: the run has not been started");
    if (run_stayed_in_parent(run))
        return api_fail(LK_ERROR_CANCELLED, "the run was started before a fork, so it is cancelled "
                                            "in this process, and can only be freed");
    pthread_join(run->thread, NULL);
    run->is_started = false;
    run_end_execution(run, true);
    return run->status ? api_report(&run->error) : LK_OK;
}

double lk_run_progress(const lk_run *run) {
    return atomic_load_explicit(&run->progress, memory_order_relaxed);
}
