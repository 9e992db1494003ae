/* The module's exports: one run at a time, from "begin" to "end". Each that can fail tells the host
 * why, and returns zero. */
#include <string.h>

#include "base/memory.h"
#include "runtime/api.h"
#include "standalone/loading.h"
#include "standalone/wasm/host.h"

extern Table exported_table;

typedef struct Given {
    struct Given *next;
    _Alignas(CACHE_LINE) char data[];
} Given;

static lk_plan *plan;
static lk_run *run;
static Given *arguments;
static int64_t shape[LK_MAX_RANK];

static bool succeeded(lk_status status) {
    int line = 0, column = 0;
    lk_last_error_cause(&line, &column);
    if (status)
        host_fail(lk_status_name(status), lk_last_error(), line, column);
    return !status;
}

static bool print(void *context, const char *line) {
    (void)context;
    host_print(line);
    return true;
}

FOR_HOST("begin") bool wasm_begin(int index) {
    lk_program *program = NULL;
    lk_run_options options = {sizeof options, .on_print = print};
    lk_status status = table_load(&exported_table, &program);
    plan = lk_program_plan_at(program, index);
    status = status ? status : lk_run_create(plan, &options, &run);
    lk_program_free(program);
    return succeeded(status);
}

static lk_port parameter_at(int index) {
    lk_port port = {.size = sizeof port};
    lk_plan_parameter(plan, index, &port);
    return port;
}

FOR_HOST("setNumber") bool wasm_set_number(int index, double value) {
    return succeeded(lk_run_set_number(run, parameter_at(index).name, value));
}

/* Where the host writes the shape for "setArray". */
FOR_HOST("shape") int64_t *wasm_find_shape(void) {
    return shape;
}

/* Memory for an argument, until "end". */
FOR_HOST("allocate") void *wasm_allocate(double bytes) {
    Given *given = bytes < INT32_MAX ? memory_new_aligned(sizeof *given + (size_t)bytes) : NULL;
    if (!given) {
        succeeded(api_fail(LK_ERROR_MEMORY, "out of memory for an argument of %.0f bytes", bytes));
        return NULL;
    }
    given->next = arguments;
    arguments = given;
    return given->data;
}

FOR_HOST("setArray") bool wasm_set_array(int index, int rank, void *data) {
    lk_port port = parameter_at(index);
    lk_view view = {port.type, rank, .data = data};
    memcpy(view.shape, shape, sizeof shape);
    return succeeded(lk_run_set(run, port.name, &view));
}

FOR_HOST("execute") bool wasm_execute(void) {
    lk_report report = {.size = sizeof report};
    table_begin_execution();
    if (!succeeded(lk_run_execute(run)) || !succeeded(table_report(run, &report)))
        return false;
    host_report(report.executor, report.fallback_reason, report.schedule, report.threads,
                report.run_ms, (double)report.steps, (double)report.cells,
                (double)report.peak_bytes);
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_result(plan, i, &port); i++) {
        lk_view view;
        if (!succeeded(lk_run_result(run, port.name, &view)))
            return false;
        host_result(view.rank, view.shape, view.data, result_bytes(&view));
    }
    return true;
}

FOR_HOST("end") void wasm_end(void) {
    lk_run_free(run);
    run = NULL;
    while (arguments) {
        Given *next = arguments->next;
        memory_free(arguments);
        arguments = next;
    }
}
