/* `lockstep devices`. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/fault.h"
#include "cli/job.h"

bool command_devices(const Options *options) {
    Job job;
    lk_findings *findings = NULL;
    bool listed = job_open(&job, options) && succeeded(lk_engine_devices(job.engine, &findings));
    if (listed && options->json)
        puts(lk_findings_text(findings, LK_FORMAT_JSON));
    else if (listed)
        fputs(lk_findings_text(findings, LK_FORMAT_TEXT), stdout);
    lk_findings_free(findings);
    job_free(&job);
    return listed;
}
