/* `lockstep explain`, `lockstep profile` and `lockstep compare`. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/fault.h"
#include "cli/inputs.h"

static bool print_findings(const lk_findings *findings, const Options *options) {
    fputs(lk_findings_text(findings, options->json ? LK_FORMAT_JSON : LK_FORMAT_TEXT), stdout);
    return true;
}

bool command_explain(const Options *options) {
    Job job;
    lk_findings *findings = NULL;
    bool done = job_open(&job, options) && job_create_runs(&job, &options->run) &&
                inputs_set(&job, READ_SHAPES) &&
                succeeded(lk_run_explain(job.runs[0], &findings)) &&
                print_findings(findings, options);
    lk_findings_free(findings);
    job_free(&job);
    return done;
}
