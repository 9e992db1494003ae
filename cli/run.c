/* `lockstep run` and `lockstep check`. */
#include <stdlib.h>

#include "cli/checkpoint.h"
#include "cli/commands.h"
#include "cli/evidence.h"
#include "cli/fault.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/outputs.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/summary.h"

typedef struct Running {
    Job job;
    Outputs outputs;
    Progress progress;
    int finished; /* of the repeats */
    double *times;
    char *listing;
} Running;

static bool make_listing(const Job *job, char **listing) {
    const Options *options = job->options;
    return !options->print ||
           succeeded(lk_run_listing(job->runs[0], options->listing, options->target, listing));
}

static bool on_emit(void *context, const char *result, const lk_view *item) {
    checkpoint_sweep();
    return outputs_append(&((Running *)context)->outputs, result, item);
}

static bool on_progress(void *context, double fraction) {
    Running *running = context;
    if (fraction >= 0)
        fraction = (running->finished + fraction) / running->job.options->repeat;
    progress_show(&running->progress, fraction);
    return true;
}

static bool get_result(void *run, const char *name, lk_view *result) {
    return succeeded(lk_run_result(run, name, result));
}

static bool prepare(Running *running, const Options *options) {
    lk_run_options run_options = options->run;
    run_options.context = running;
    run_options.on_emit = on_emit;
    run_options.on_progress = progress_start(&running->progress) ? on_progress : NULL;
    Job *job = &running->job;
    return job_open(job, options) && checkpoint_prepare(options) &&
           job_create_runs(job, &run_options) && outputs_open(&running->outputs, job) &&
           inputs_set(job, READ_DATA) && outputs_check_shapes(&running->outputs, job) &&
           make_listing(job, &running->listing);
}

static bool execute(Running *running, lk_report *report) {
    lk_run *run = running->job.runs[0];
    int repeat = running->job.options->repeat;
    if (!(running->times = times_new(repeat)))
        return false;
    double compile_ms = 0;
    progress_start(&running->progress);
    for (running->finished = 0; running->finished < repeat; running->finished++) {
        if (!outputs_rewind(&running->outputs) || !succeeded(lk_run_execute(run)) ||
            !succeeded(lk_run_report(run, report)))
            return false;
        compile_ms = running->finished ? compile_ms : report->compile_ms;
        running->times[running->finished] = report->run_ms;
    }
    report->compile_ms = compile_ms;
    report->run_ms = median(running->times, repeat);
    return true;
}

static bool run_and_report(Running *running) {
    const Job *job = &running->job;
    Summary summary = {
        .plan = job->plans[0],
        .report.size = sizeof summary.report,
        .repeat = job->options->repeat,
        .result = get_result,
        .context = job->runs[0],
        .listing = running->listing,
    };
    interrupt_watch(job->runs[0], NULL);
    bool executed = execute(running, &summary.report);
    interrupt_watch(NULL, NULL);
    progress_clear(&running->progress);
    return executed && !interrupt_status() && outputs_finish(&running->outputs, job) &&
           !interrupt_status() && staged_commit() && summary_print(&summary, job->options->json);
}

bool command_run(const Options *options) {
    Running running = {0};
    bool done = prepare(&running, options) && run_and_report(&running);
    if (process_check())
        interrupt_ignore();
    else
        evidence_keep(&running.outputs, options, NULL);
    lk_text_free(running.listing);
    free(running.times);
    outputs_free(&running.outputs);
    checkpoint_finish(&running.job);
    job_free(&running.job);
    return done;
}

bool command_check(const Options *options) {
    Job job;
    char *listing = NULL;
    /* A file of kernels alone is valid, so a plan is looked for only when one is needed. */
    bool needs_plan = options->print || options->plans[0];
    bool done = job_open(&job, options) && (!needs_plan || job_create_runs(&job, &options->run)) &&
                (options->listing != LK_LISTING_GRAPH || inputs_set(&job, READ_SHAPES)) &&
                make_listing(&job, &listing) &&
                signatures_print(job.program, listing, options->json);
    lk_text_free(listing);
    job_free(&job);
    return done;
}
