/* From the command line to an engine, a program and runs. */
#include "cli/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/memory.h"

/* Past the compiler's own limit, so that it is the compiler that refuses an endless file. */
enum { MOST_SOURCE_READ = 32 << 20 };

static bool compile(Job *job, FILE *file) {
    char *source = allocate(MOST_SOURCE_READ, "reading ", job->options->file);
    if (!source)
        return false;
    size_t length = fread(source, 1, MOST_SOURCE_READ, file);
    bool compiled = ferror(file) ? SYSTEM_FAULT("read", job->options->file)
                                 : succeeded(lk_compile(job->engine, source, length,
                                                        &job->options->compile, &job->program));
    free(source);
    return compiled;
}

bool job_open(Job *job, const Options *options) {
    *job = (Job){.options = options};
    if (!succeeded(lk_engine_create(&options->engine, &job->engine)))
        return false;
    if (!options->file)
        return true;
    FILE *file = fopen(options->file, "rb");
    if (!file)
        return SYSTEM_FAULT("read", options->file);
    bool compiled = compile(job, file);
    fclose(file);
    return compiled;
}

bool job_create_runs(Job *job, const lk_run_options *options) {
    job->count = job->options->plans[1] ? 2 : 1;
    for (int i = 0; i < job->count; i++)
        if (!succeeded(lk_program_plan(job->program, job->options->plans[i], &job->plans[i])) ||
            !succeeded(lk_run_create(job->plans[i], options, &job->runs[i])))
            return false;
    return true;
}

void job_free(Job *job) {
    for (int i = 0; i < job->count; i++)
        lk_run_free(job->runs[i]);
    for (int i = 0; i < job->input_count; i++)
        array_free(&job->inputs[i]);
    free(job->inputs);
    lk_program_free(job->program);
    lk_engine_free(job->engine);
}

static bool find_port(bool (*port_at)(const lk_plan *, int, lk_port *), const lk_plan *plan,
                      const char *name, lk_port *port) {
    *port = (lk_port){.size = sizeof *port};
    for (int i = 0; port_at(plan, i, port); i++)
        if (strcmp(port->name, name) == 0)
            return true;
    return false;
}

bool find_parameter(const lk_plan *plan, const char *name, lk_port *port) {
    return find_port(lk_plan_parameter, plan, name, port);
}

bool find_result(const lk_plan *plan, const char *name, lk_port *port) {
    return find_port(lk_plan_result, plan, name, port);
}
