/* `lockstep explain`, `lockstep profile` and `lockstep compare`. */
#include <string.h>

#include "cli/commands.h"
#include "cli/fault.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/outputs.h"

/* Each returns false after a fault. */
typedef bool Inquire(const Job *job, lk_findings **findings);

static bool explain(const Job *job, lk_findings **findings) {
    return succeeded(lk_run_explain(job->runs[0], findings));
}

static bool compare(const Job *job, lk_findings **findings) {
    return succeeded(lk_run_compare(job->runs[0], job->runs[1], findings));
}

static bool write_format(const Staged *file, const lk_findings *findings, lk_format format) {
    const char *text = lk_findings_text(findings, format);
    return !file || staged_write(file, text, strlen(text));
}

static bool open_report(const Options *options, const char *path, Staged **file) {
    return !path || (*file = output_file_open(options, path, SPARE_ARGUMENTS));
}

/* The files are opened first, so that a bad path does not waste a long run. */
static bool profile(const Job *job, lk_findings **findings) {
    const Options *options = job->options;
    Staged *trace = NULL, *roofline = NULL;
    if (options->run.backend == LK_BACKEND_WEBGPU &&
        (options->trace_path || options->roofline_path))
        return USAGE_FAULT("--trace and --roofline are for the cpu backend");
    return open_report(options, options->trace_path, &trace) &&
           open_report(options, options->roofline_path, &roofline) &&
           succeeded(lk_run_profile(job->runs[0], findings)) && !interrupt_status() &&
           write_format(trace, *findings, LK_FORMAT_TRACE) &&
           write_format(roofline, *findings, LK_FORMAT_ROOFLINE);
}

static bool ignore_item(void *context, const char *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
    return true;
}

static bool prepare(Job *job, const Options *options, Inquire *inquire) {
    lk_run_options run = options->run;
    run.on_emit = inquire == profile ? ignore_item : NULL;
    return job_open(job, options) && job_create_runs(job, &run) &&
           inputs_set(job, inquire == explain ? READ_SHAPES : READ_DATA);
}

/* With --versus, each run is a job of its own, since it may be compiled otherwise. */
static bool report(const Options *options, Inquire *inquire) {
    Options first = *options, second = options->versus ? *options->versus : first;
    first.plans[1] = options->versus ? NULL : first.plans[1];
    second.plans[0] = second.plans[second.plans[1] != NULL];
    second.plans[1] = NULL;
    Job job, rival = {0};
    lk_findings *findings = NULL;
    bool done =
        prepare(&job, &first, inquire) && (!options->versus || prepare(&rival, &second, inquire));
    job.runs[1] = options->versus ? rival.runs[0] : job.runs[1];
    interrupt_watch(job.runs[0], job.runs[1]);
    done = done && inquire(&job, &findings);
    interrupt_watch(NULL, NULL);
    done = done && !interrupt_status() && staged_commit();
    if (done)
        fputs(lk_findings_text(findings, options->json ? LK_FORMAT_JSON : LK_FORMAT_TEXT), stdout);
    lk_findings_free(findings);
    job_free(&rival);
    job_free(&job);
    return done;
}

bool command_explain(const Options *options) {
    return report(options, explain);
}

bool command_profile(const Options *options) {
    return report(options, profile);
}

bool command_compare(const Options *options) {
    return report(options, compare);
}
