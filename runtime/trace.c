/* The public calls that record a trace: its handles, and the programs that its plan keeps alive. */
#include "plan/trace/trace.h"

#include <string.h>

#include "base/memory.h"
#include "plan/trace/roll.h"
#include "runtime/api.h"
#include "runtime/program.h"

struct lk_trace {
    uint64_t identity;   /* in each of its handles, and never used again */
    lk_program *program; /* that it is making; null once it has ended */
    Error error;
    Arena arena;
    Trace recording;
    LIST(int) arguments; /* of the call being recorded */
};

/* The arguments of whichever public call is under way. */
typedef struct Request {
    lk_trace *trace;
    const char *name;
    lk_view view;
    const lk_plan *callee;
    const lk_handle *handles;
    int handle_count;
    lk_handle *made;
    int made_count;
} Request;

static lk_status serve(Request request, void (*body)(void *request)) {
    lk_trace *trace = request.trace;
    API_REQUIRE(trace);
    if (!trace->program)
        return api_fail(LK_ERROR_USAGE, "the trace has ended, so its handles mean nothing now");
    return error_try(&trace->error, body, &request) ? api_report(&trace->error) : LK_OK;
}

static int value_of(lk_trace *trace, lk_handle handle) {
    if (handle.trace != trace->identity)
        error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE,
                    "the trace '%s' was given a handle from another trace", trace->recording.name);
    if (handle.index >= (uint64_t)trace->recording.values.count)
        error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE,
                    "the trace '%s' was given a handle that it never made", trace->recording.name);
    return (int)handle.index;
}

static lk_handle handle_of(const lk_trace *trace, int value) {
    return (lk_handle){trace->identity, (uint64_t)value};
}

static void begin(void *context) {
    const Request *request = context;
    Trace *recording = &request->trace->recording;
    recording->arena = &request->trace->arena;
    recording->lasting = &request->trace->program->arena;
    recording->name = arena_string(recording->lasting, request->name, strlen(request->name));
}

lk_status lk_trace_create(lk_engine *engine, const char *name, lk_trace **trace) {
    static _Atomic uint64_t traces_so_far;
    API_REQUIRE(trace);
    *trace = NULL;
    API_REQUIRE(engine);
    lk_trace *made = memory_new(sizeof *made);
    if (!made)
        return api_out_of_memory();
    made->identity = ++traces_so_far;
    made->arena.error = &made->error;
    made->program = program_new(engine, &made->error);
    lk_status status = made->program ? serve((Request){made, .name = name ? name : "trace"}, begin)
                                     : api_out_of_memory();
    if (status)
        lk_trace_free(made);
    else
        *trace = made;
    return status;
}

void lk_trace_free(lk_trace *trace) {
    if (!trace)
        return;
    arena_free(&trace->arena);
    lk_program_free(trace->program);
    memory_free(trace);
}

static void add_parameter(void *context) {
    const Request *request = context;
    lk_trace *trace = request->trace;
    *request->made = handle_of(trace, trace_parameter(&trace->recording, request->name,
                                                      request->view.type, request->view.rank));
}

lk_status lk_trace_parameter(lk_trace *trace, const char *name, lk_type type, int rank,
                             lk_handle *handle) {
    API_REQUIRE(name);
    API_REQUIRE(handle);
    return serve((Request){trace, name, {type, .rank = rank}, .made = handle}, add_parameter);
}

static void add_constant(void *context) {
    const Request *request = context;
    lk_trace *trace = request->trace;
    *request->made = handle_of(trace, trace_constant(&trace->recording, &request->view));
}

lk_status lk_trace_constant(lk_trace *trace, const lk_view *value, lk_handle *handle) {
    API_REQUIRE(value);
    API_REQUIRE(handle);
    lk_status status = api_check_view(value, "the constant", true);
    return status ? status : serve((Request){trace, .view = *value, .made = handle}, add_constant);
}

static void check_callee(lk_trace *trace, const lk_plan *callee, int result_count) {
    const Function *function = callee->function;
    if (callee->program->engine != trace->program->engine)
        error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE,
                    "'%s' was compiled for another engine than the trace's", function->name);
    const PortList *lists[] = {&function->parameters, &function->results};
    for (int i = 0; i < 2; i++)
        FOR_EACH (port, *lists[i])
            if (port->is_complex)
                error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE,
                            "'%s' of '%s' is complex, and a trace holds no complex values: write a "
                            "plan",
                            port->name, function->name);
    if (trace->recording.calls.count && function->math != trace_math(&trace->recording))
        error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE,
                    "'%s' was compiled in another math mode than the trace's earlier calls",
                    function->name);
    if (result_count != function->results.count)
        error_throw(&trace->error, LK_ERROR_ARGUMENT, NOWHERE, "'%s' has %d result%s, not %d",
                    function->name, function->results.count,
                    function->results.count == 1 ? "" : "s", result_count);
}

static void add_call(void *context) {
    const Request *request = context;
    lk_trace *trace = request->trace;
    const lk_plan *callee = request->callee;
    check_callee(trace, callee, request->made_count);
    trace->arguments.count = 0;
    for (int i = 0; i < request->handle_count; i++)
        PUSH(&trace->arena, trace->arguments, value_of(trace, request->handles[i]));
    program_depend_on(trace->program, callee->program);
    int first = trace_call(&trace->recording, callee->kernel ? callee->kernel : callee->function,
                           trace->arguments.items, trace->arguments.count);
    for (int i = 0; i < request->made_count; i++)
        request->made[i] = handle_of(trace, first + i);
}

lk_status lk_trace_call(lk_trace *trace, lk_plan *callee, const lk_handle *arguments,
                        int argument_count, lk_handle *results, int result_count) {
    API_REQUIRE(callee);
    if (argument_count > 0)
        API_REQUIRE(arguments);
    if (result_count > 0)
        API_REQUIRE(results);
    return serve(
        (Request){trace, .callee = callee, arguments, argument_count, results, result_count},
        add_call);
}

static void add_result(void *context) {
    const Request *request = context;
    lk_trace *trace = request->trace;
    trace_result(&trace->recording, request->name, value_of(trace, *request->handles));
}

lk_status lk_trace_result(lk_trace *trace, const char *name, lk_handle handle) {
    API_REQUIRE(name);
    return serve((Request){trace, name, .handles = &handle}, add_result);
}

static void make_plan(void *context) {
    lk_trace *trace = ((const Request *)context)->trace;
    lk_program *program = trace->program;
    if (trace->recording.results.count == 0)
        error_throw(&trace->error, LK_ERROR_USAGE, NOWHERE, "the trace '%s' has no result",
                    trace->recording.name);
    PUSH(&program->arena, program->plans,
         (lk_plan){program, .function = roll_trace(&trace->recording)});
}

lk_status lk_trace_finish(lk_trace *trace, lk_program **program) {
    API_REQUIRE(program);
    *program = NULL;
    lk_status status = serve((Request){.trace = trace}, make_plan);
    if (status)
        return status;
    arena_free(&trace->arena);
    trace->program->arena.error = NULL;
    *program = trace->program;
    trace->program = NULL;
    return LK_OK;
}
