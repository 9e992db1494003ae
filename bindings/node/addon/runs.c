/* Runs, and the arrays that they leave. */
#include "runs.h"

#include "convert.h"
#include "executions.h"
#include "handles.h"
#include "programs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

napi_value js_create_run(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    lk_plan *plan = find_plan(env, given.at[0], given.at[1]);
    napi_value settings = given.at[2], path = property(env, settings, "checkpoint");
    bool has_checkpoint = type_of(env, path) == napi_string;
    char *checkpoint = has_checkpoint ? to_text(env, path, NULL) : NULL;
    lk_run_options options = {
        .size = sizeof options,
        .backend = (lk_backend)(int)to_number(env, property(env, settings, "backend")),
        .threads = (int)to_number(env, property(env, settings, "threads")),
        .timeout = to_number(env, property(env, settings, "timeout")),
        .disabled = (unsigned)to_number(env, property(env, settings, "disabled")),
        .checkpoint = checkpoint,
        .checkpoint_every = to_number(env, property(env, settings, "checkpointEvery")),
        .keep_checkpoint = has_checkpoint,
        .on_print = to_number(env, property(env, settings, "prints")) ? print_in_execution : NULL,
    };
    lk_run *run = NULL;
    napi_value result = NULL;
    bool created = plan && (checkpoint || !has_checkpoint) &&
                   succeeded(env, lk_run_create(plan, &options, &run));
    free(checkpoint);
    Handle *handle = created ? handle_adopt(env, HANDLE_RUN, run, &result) : NULL;
    if (handle) {
        handle->plan = plan;
        handle->has_checkpoint = has_checkpoint;
    }
    return result;
}

static bool set_argument(napi_env env, lk_run *run, const char *name, napi_value value) {
    napi_valuetype type = type_of(env, value);
    if (type == napi_number || type == napi_boolean)
        return succeeded(env, lk_run_set_number(run, name, to_number(env, value)));
    Handle *array = handle_find(env, value);
    if (array && array->kind == HANDLE_ARRAY)
        return succeeded(env, lk_run_set_array(run, name, array->object));
    lk_view view;
    return to_view(env, value, &view) && succeeded(env, lk_run_set(run, name, &view));
}

napi_value js_set_arguments(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *run = handle_expect(env, given.at[0], HANDLE_RUN);
    lk_port port = {.size = sizeof port};
    for (int i = 0; run && lk_plan_parameter(run->plan, i, &port); i++)
        if (!set_argument(env, run->object, port.name, element(env, given.at[1], i)))
            break;
    return NULL;
}

/* For the calls that take a run and the index of a result. */
static lk_run *find_result(napi_env env, const Arguments *given, lk_port *port) {
    Handle *run = handle_expect(env, given->at[0], HANDLE_RUN);
    *port = (lk_port){.size = sizeof *port};
    if (run && lk_plan_result(run->plan, (int)to_number(env, given->at[1]), port))
        return run->object;
    misused(env, "there is no such result");
    return NULL;
}

napi_value js_result_shape(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    lk_port port;
    lk_view view;
    lk_run *run = find_result(env, &given, &port);
    if (!run || !succeeded(env, lk_run_result_shape(run, port.name, &view)))
        return NULL;
    return from_shape(env, &view);
}

napi_value js_set_output(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    lk_port port;
    lk_view view;
    lk_run *run = find_result(env, &given, &port);
    bool undo = type_of(env, given.at[2]) == napi_null;
    if (run && (undo || to_view(env, given.at[2], &view)))
        succeeded(env, lk_run_set_output(run, port.name, undo ? NULL : &view));
    return NULL;
}

typedef struct {
    napi_env env;
    napi_value function;
} Printer;

/* What the function throws stays pending, and takes the place of the run's own error. */
static bool print_now(void *context, const char *line) {
    const Printer *printer = context;
    napi_handle_scope scope = NULL;
    napi_open_handle_scope(printer->env, &scope);
    bool returned = call_with_text(printer->env, printer->function, line) != NULL;
    napi_close_handle_scope(printer->env, scope);
    return returned;
}

napi_value js_execute(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *run = handle_expect(env, given.at[0], HANDLE_RUN);
    Printer printer = {env, given.at[1]};
    if (run)
        succeeded(env,
                  perform(&(Execution){run->object, run->has_checkpoint, print_now, &printer}));
    return NULL;
}

napi_value js_cancel(napi_env env, napi_callback_info info) {
    Handle *run = handle_expect(env, arguments_of(env, info).at[0], HANDLE_RUN);
    if (run)
        lk_run_cancel(run->object);
    return NULL;
}

napi_value js_result(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    lk_port port;
    lk_view view;
    lk_run *run = find_result(env, &given, &port);
    if (!run)
        return NULL;
    if (port.rank == 0 && !port.streamed) {
        bool found = succeeded(env, lk_run_result(run, port.name, &view));
        return found ? from_scalar(env, view.type, view.data) : NULL;
    }
    lk_array *array = NULL;
    napi_value result = NULL;
    if (!succeeded(env, lk_run_result_array(run, port.name, &array)))
        return NULL;
    lk_array_shape(array, &view);
    Handle *handle = handle_adopt(env, HANDLE_ARRAY, array, &result);
    if (handle)
        handle_account(env, handle, (int64_t)view_bytes(&view));
    return result;
}

static Handle *find_report(napi_env env, napi_callback_info info, lk_report *report) {
    Handle *run = handle_expect(env, arguments_of(env, info).at[0], HANDLE_RUN);
    *report = (lk_report){.size = sizeof *report};
    return run && succeeded(env, lk_run_report(run->object, report)) ? run : NULL;
}

napi_value js_account_run(napi_env env, napi_callback_info info) {
    lk_report report;
    Handle *run = find_report(env, info, &report);
    if (run)
        handle_account(env, run, (int64_t)report.peak_bytes);
    return NULL;
}

napi_value js_report(napi_env env, napi_callback_info info) {
    lk_report report;
    if (!find_report(env, info, &report))
        return NULL;
    const struct {
        const char *name;
        napi_value value;
    } fields[] = {
        {"backend", from_text(env, report.backend)},
        {"executor", from_text(env, report.executor)},
        {"fallbackReason", from_text(env, report.fallback_reason)},
        {"device", from_text(env, report.device)},
        {"threads", from_number(env, report.threads)},
        {"compileMs", from_number(env, report.compile_ms)},
        {"runMs", from_number(env, report.run_ms)},
        {"steps", from_number(env, (double)report.steps)},
        {"cells", from_number(env, (double)report.cells)},
        {"peakBytes", from_number(env, (double)report.peak_bytes)},
        {"resumed", from_bool(env, report.resumed)},
        {"schedule", from_text(env, report.schedule)},
    };
    napi_value result = new_object(env);
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        napi_set_named_property(env, result, fields[i].name, fields[i].value);
    return result;
}

napi_value js_array_shape(napi_env env, napi_callback_info info) {
    Handle *array = handle_expect(env, arguments_of(env, info).at[0], HANDLE_ARRAY);
    lk_view view;
    if (!array)
        return NULL;
    lk_array_shape(array->object, &view);
    return from_shape(env, &view);
}

napi_value js_read_array(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *array = handle_expect(env, given.at[0], HANDLE_ARRAY);
    lk_view from, to;
    if (!array || !to_view(env, given.at[1], &to) ||
        !succeeded(env, lk_array_view(array->object, &from)))
        return NULL;
    if (view_bytes(&from) != view_bytes(&to))
        misused(env, "the arrays differ in size");
    else if (view_bytes(&to) > 0)
        memcpy(to.data, from.data, view_bytes(&to));
    return NULL;
}

napi_value js_prefer_huge_pages(napi_env env, napi_callback_info info) {
    void *data = NULL;
    size_t bytes = 0, page = (size_t)sysconf(_SC_PAGESIZE);
    napi_get_arraybuffer_info(env, arguments_of(env, info).at[0], &data, &bytes);
    size_t before_page = -(uintptr_t)data % page;
    if (bytes > before_page)
        madvise((char *)data + before_page, (bytes - before_page) / page * page, MADV_HUGEPAGE);
    return NULL;
}

/* Every converted argument passes through here, so it works in blocks that the compiler vectorises,
 * and most arrays end it at their first block. */
napi_value js_holds_large_wholes(napi_env env, napi_callback_info info) {
    enum { BLOCK = 256 };
    void *data = NULL;
    size_t count = 0;
    napi_get_typedarray_info(env, arguments_of(env, info).at[0], NULL, &count, &data, NULL, NULL);
    int has_large = 0, has_other = 0;
    for (size_t start = 0; start < count && !has_other; start += BLOCK) {
        float last[BLOCK];
        const float *block = (const float *)data + start;
        if (count - start < BLOCK)
            block = memcpy(memset(last, 0, sizeof last), block, (count - start) * sizeof(float));
        for (int i = 0; i < BLOCK; i++) {
            float size = fabsf(block[i]);
            has_large |= size >= 0x1p24F;
            /* Adding 2^23 rounds a fraction away. */
            has_other |=
                (!(size <= 0x1p53F)) | ((size < 0x1p23F) & (size + 0x1p23F - 0x1p23F != size));
        }
    }
    return from_bool(env, has_large && !has_other);
}
