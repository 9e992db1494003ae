/* The tracing API. */
#include "traces.h"

#include "convert.h"
#include "handles.h"
#include "programs.h"

#include <stdlib.h>

static napi_value from_traced(napi_env env, Handle *trace, lk_handle value) {
    trace->trace_id = value.trace;
    return from_number(env, (double)value.index);
}

static lk_handle to_traced(napi_env env, const Handle *trace, napi_value index) {
    return (lk_handle){trace->trace_id, (uint64_t)to_number(env, index)};
}

napi_value js_create_trace(napi_env env, napi_callback_info info) {
    lk_engine *engine = shared_engine(env);
    lk_trace *trace = NULL;
    napi_value result = NULL;
    (void)info;
    if (engine && succeeded(env, lk_trace_create(engine, "pipeline", &trace)))
        handle_adopt(env, HANDLE_TRACE, trace, &result);
    return result;
}

napi_value js_trace_parameter(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *trace = handle_expect(env, given.at[0], HANDLE_TRACE);
    char *name = to_text(env, given.at[1], NULL);
    int rank = (int)to_number(env, given.at[3]);
    lk_type type;
    lk_handle value;
    bool added = trace && name && to_type(env, given.at[2], &type) &&
                 succeeded(env, lk_trace_parameter(trace->object, name, type, rank, &value));
    free(name);
    return added ? from_traced(env, trace, value) : NULL;
}

napi_value js_trace_constant(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *trace = handle_expect(env, given.at[0], HANDLE_TRACE);
    lk_view view;
    lk_handle value;
    bool added = trace && to_view(env, given.at[1], &view) &&
                 succeeded(env, lk_trace_constant(trace->object, &view, &value));
    return added ? from_traced(env, trace, value) : NULL;
}

napi_value js_trace_call(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *trace = handle_expect(env, given.at[0], HANDLE_TRACE);
    lk_plan *callee = trace ? find_plan(env, given.at[1], given.at[2]) : NULL;
    if (!callee)
        return NULL;
    int count = (int)length_of(env, given.at[3]), result_count = (int)to_number(env, given.at[4]);
    lk_handle *values = calloc((size_t)count + (size_t)result_count, sizeof *values);
    if (!values) {
        out_of_memory(env, "the %d arguments and %d results of a recorded call", count,
                      result_count);
        return NULL;
    }
    for (int i = 0; i < count; i++)
        values[i] = to_traced(env, trace, element(env, given.at[3], i));
    lk_handle *results = values + count;
    napi_value indices = new_array(env);
    if (succeeded(env, lk_trace_call(trace->object, callee, values, count, results, result_count)))
        for (int i = 0; i < result_count; i++)
            napi_set_element(env, indices, i, from_traced(env, trace, results[i]));
    free(values);
    return indices;
}

napi_value js_trace_result(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    Handle *trace = handle_expect(env, given.at[0], HANDLE_TRACE);
    char *name = to_text(env, given.at[1], NULL);
    if (trace && name)
        succeeded(env, lk_trace_result(trace->object, name, to_traced(env, trace, given.at[2])));
    free(name);
    return NULL;
}

napi_value js_finish_trace(napi_env env, napi_callback_info info) {
    Handle *trace = handle_expect(env, arguments_of(env, info).at[0], HANDLE_TRACE);
    lk_program *program = NULL;
    napi_value result = NULL;
    if (trace && succeeded(env, lk_trace_finish(trace->object, &program)))
        handle_adopt(env, HANDLE_PROGRAM, program, &result);
    return result;
}
