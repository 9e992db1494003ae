/* What the functions in an exported header come to. Its structs are in export/header.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "standalone/loading.h"

typedef struct CallOptions {
    int threads;
    double timeout;
} CallOptions;

typedef struct CallReport {
    const char *executor, *fallback_reason, *schedule;
    int threads, lanes;
    double run_ms;
    uint64_t steps, cells, peak_bytes;
} CallReport;

/* The header has a struct of each rank. */
typedef struct CallArray {
    void *data;
    int64_t shape[];
} CallArray;

/* `ports` has the address of each of the plan's parameters, and then of each result. */
int call_plan(Table *table, int plan, void *const *ports,
              const CallOptions *options) __asm__(EXECUTOR_PREFIX "call");
const char *last_error(void) __asm__(EXECUTOR_PREFIX "last_error");
const CallReport *last_report(void) __asm__(EXECUTOR_PREFIX "last_report");
void release(Table *table) __asm__(EXECUTOR_PREFIX "release");

static _Thread_local struct {
    CallReport report;
    char fallback_reason[256], schedule[4096];
} last;

static lk_view view_of(const lk_port *port, void *address) {
    lk_view view = {port->type, port->rank, .data = address};
    if (port->rank) {
        const CallArray *array = address;
        view.data = array->data;
        memcpy(view.shape, array->shape, sizeof *array->shape * (size_t)port->rank);
    }
    return view;
}

/* Moves `*ports` on to the results. */
static lk_status set_arguments(lk_run *run, const lk_plan *plan, void *const **ports) {
    lk_port port = {.size = sizeof port};
    lk_status status = LK_OK;
    for (int i = 0; !status && lk_plan_parameter(plan, i, &port); i++, ++*ports) {
        if (!**ports)
            return api_fail(LK_ERROR_USAGE, "%s: '%s' is null", lk_plan_name(plan), port.name);
        lk_view view = view_of(&port, **ports);
        status = lk_run_set(run, port.name, &view);
    }
    return status;
}

/* Whether the caller wants the result, and has no memory for it. */
static bool is_to_allocate(const lk_port *port, const void *address) {
    return address && port->rank && !((const CallArray *)address)->data;
}

static lk_status set_outputs(lk_run *run, const lk_plan *plan, void *const *results) {
    lk_port port = {.size = sizeof port};
    lk_status status = LK_OK;
    for (int i = 0; !status && lk_plan_result(plan, i, &port); i++) {
        if (!results[i] || !port.rank || is_to_allocate(&port, results[i]))
            continue;
        lk_view view = view_of(&port, results[i]);
        status = lk_run_set_output(run, port.name, &view);
    }
    return status;
}

/* Gives the caller the results from `index` on, or else allocates none of them. */
static lk_status give_results(lk_run *run, const lk_plan *plan, void *const *results, int index) {
    lk_port port = {.size = sizeof port};
    lk_view view;
    if (!lk_plan_result(plan, index, &port))
        return LK_OK;
    lk_status status = lk_run_result(run, port.name, &view);
    if (status)
        return status;
    size_t bytes = result_bytes(&view);
    if (results[index] && !port.rank)
        memcpy(results[index], view.data, bytes);
    if (!is_to_allocate(&port, results[index]))
        return give_results(run, plan, results, index + 1);

    void *data = malloc(bytes + !bytes);
    status = data ? give_results(run, plan, results, index + 1)
                  : api_fail(LK_ERROR_MEMORY, "out of memory for the result '%s'", port.name);
    if (status) {
        free(data);
        return status;
    }
    CallArray *array = results[index];
    array->data = data;
    if (data && bytes)
        memcpy(data, view.data, bytes);
    memcpy(array->shape, view.shape, sizeof *array->shape * (size_t)port.rank);
    return LK_OK;
}

static lk_status keep_report(lk_run *run) {
    lk_report report = {.size = sizeof report};
    lk_status status = table_report(run, &report);
    if (status)
        return status;
    const char *reason = report.fallback_reason;
    snprintf(last.fallback_reason, sizeof last.fallback_reason, "%s", reason ? reason : "");
    snprintf(last.schedule, sizeof last.schedule, "%s", report.schedule);
    last.report = (CallReport){report.executor,  reason ? last.fallback_reason : NULL,
                               last.schedule,    report.threads,
                               report.lanes,     report.run_ms,
                               report.steps,     report.cells,
                               report.peak_bytes};
    return LK_OK;
}

static lk_status execute(lk_run *run, const lk_plan *plan, void *const *ports) {
    table_begin_execution();
    lk_status status = set_arguments(run, plan, &ports);
    status = status ? status : set_outputs(run, plan, ports);
    status = status ? status : lk_run_execute(run);
    status = status ? status : keep_report(run);
    return status ? status : give_results(run, plan, ports, 0);
}

int call_plan(Table *table, int plan, void *const *ports, const CallOptions *options) {
    lk_run_options run_options = {sizeof run_options, .threads = options ? options->threads : 0,
                                  .timeout = options ? options->timeout : 0};
    lk_program *program = NULL;
    lk_run *run = NULL;
    lk_status status = table_load(table, &program);
    lk_plan *called = lk_program_plan_at(program, plan);
    status = status ? status : lk_run_create(called, &run_options, &run);
    status = status ? status : execute(run, called, ports);
    lk_run_free(run);
    lk_program_free(program);
    return status;
}

const char *last_error(void) {
    return lk_last_error();
}

const CallReport *last_report(void) {
    return last.report.executor ? &last.report : NULL;
}

void release(Table *table) {
    table_unload(table);
}
