#include "runtime/measure.h"

#include <stdlib.h>

#include "backends/cpu/cpu.h"
#include "runtime/gpu.h"

/* Unless the options say how many, executions go on until either of these is reached. */
enum { MOST_EXECUTIONS = 25 };
static const double ENOUGH_MILLISECONDS = 300;

static bool accept_item(void *context, const char *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
    return true;
}

/* `backend` is null for the run's own. */
static lk_report execute(lk_run *run, Backend *backend, bool emits) {
    lk_on_emit *on_emit = run->options.on_emit;
    lk_backend chosen = run->options.backend;
    run->options.on_emit = emits ? on_emit : accept_item;
    run->options.backend = chosen == LK_BACKEND_AUTO ? LK_BACKEND_CPU : chosen;
    run->options.checkpoint = NULL;
    run->is_measured = true;
    lk_report report = {.size = sizeof report};
    lk_status status = run_execute_on(run, backend);
    status = status ? status : lk_run_report(run, &report);
    run->options.on_emit = on_emit;
    run->options.backend = chosen;
    run->options.checkpoint = run->checkpoint_path;
    run->is_measured = false;
    if (backend) { /* it is about to be freed */
        run->execution.backend = NULL;
        run->has_results = false;
    }
    if (status)
        error_rethrow(&run->error);
    return report;
}

static bool is_enough(const lk_run *run, int executions, double milliseconds) {
    return run->options.repeats
               ? executions >= run->options.repeats
               : executions >= MOST_EXECUTIONS || milliseconds >= ENOUGH_MILLISECONDS;
}

static void prepare_counts(Proxy *proxy, const Graph *graph) {
    run_counts_prepare(&((Measurement *)proxy)->run_counts, graph->steps);
}

void measure_counts(Measurement *measurement) {
    Diagnostic *diagnostic = &measurement->diagnostic;
    measurement->run_counts.costs = &diagnostic->costs;
    diagnostic->proxy.before = prepare_counts;
    diagnostic->proxy.after = diagnostic_add_graph;
    cpu_count(diagnostic->proxy.inner, run_counts_row, &measurement->run_counts);
    execute(diagnostic->run, &diagnostic->proxy.backend, false);
    run_counts_close(&measurement->run_counts);
    /* The instrumented build had no passes. This run also compiles for those that follow. */
    diagnostic_renew_backend(diagnostic);
    diagnostic->proxy.after = diagnostic_add_bottlenecks;
    execute(diagnostic->run, &diagnostic->proxy.backend, false);
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void measure_time(Measurement *measurement) {
    lk_run *run = measurement->diagnostic.run;
    LIST(double) times = {0};
    /* The first meets cold caches and new pages, and is not counted. */
    double last = execute(run, NULL, false).run_ms, total = 0;
    for (bool is_last = false; !is_last; total += last) {
        is_last = is_enough(run, times.count + 1, total + last);
        measurement->report = execute(run, NULL, is_last);
        PUSH(&measurement->diagnostic.arena, times, last = measurement->report.run_ms);
    }
    qsort(times.items, (size_t)times.count, sizeof *times.items, by_size);
    measurement->executions = times.count;
    measurement->report.run_ms =
        (times.items[(times.count - 1) / 2] + times.items[times.count / 2]) / 2;
}

static void end_batch(Proxy *proxy, const Graph *graph) {
    timeline_end_batch(&((Measurement *)proxy)->timeline, graph->sources);
}

void measure_shares(Measurement *measurement) {
    Diagnostic *diagnostic = &measurement->diagnostic;
    lk_run *run = diagnostic->run;
    Timeline *timeline = &measurement->timeline;
    *timeline = timeline_new(&diagnostic->costs, diagnostic->proxy.backend.batch_steps);
    diagnostic->proxy.after = end_batch;
    cpu_observe(diagnostic->proxy.inner, timeline_record, timeline_record_merge, timeline);
    double milliseconds = 0;
    for (int done = 0; done == 0 || !is_enough(run, done, milliseconds); done++) {
        milliseconds += execute(run, &diagnostic->proxy.backend, false).run_ms;
        timeline->keeps_events = false;
    }
    scale_measures(&diagnostic->costs, 1e3 / milliseconds);
}

static void execute_quietly(void *run) {
    execute(run, NULL, false);
}

void measure_gpu_steps(lk_run *run, GpuProfile *profile) {
    execute_quietly(run); /* so that memory is not first touched on the clock */
    gpu_time_steps(run, gpu_profile_add, profile);
    lk_status status = error_try(&run->error, execute_quietly, run);
    gpu_time_steps(run, NULL, NULL);
    if (status)
        error_rethrow(&run->error);
}
