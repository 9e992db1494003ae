/* What every command works on: an engine, the compiled file, and a run for each plan named. */
#pragma once

#include "cli/options.h"

enum { MOST_PLANS = 2 };

typedef struct Job {
    const Options *options;
    lk_engine *engine;
    lk_program *program;
    int count; /* of plans and runs */
    lk_plan *plans[MOST_PLANS];
    lk_run *runs[MOST_PLANS];
    lk_view *inputs; /* the arrays that were read for the runs */
    int input_count;
} Job;

/* Makes the engine, and compiles the file if there is one. The job must be freed even if this
 * fails. */
bool job_open(Job *job, const Options *options);
/* Finds the plans, and makes a run of each. */
bool job_create_runs(Job *job, const lk_run_options *options);
void job_free(Job *job);

/* Each fills `port`, and returns false, with no fault, where the plan has none of this name. */
bool find_parameter(const lk_plan *plan, const char *name, lk_port *port);
bool find_result(const lk_plan *plan, const char *name, lk_port *port);
