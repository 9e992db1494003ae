/* Recording checks names, types and ranks. Shapes are checked when the plan runs, as for any plan.
 */
#include "plan/trace/trace.h"

#include <string.h>
#include <xxhash.h>

#include "plan/backend.h"

enum { MOST_VALUES = 1 << 28 }; /* and as many arguments, which keeps every index an int */

#define REFUSE(trace, ...)                                                                         \
    error_throw((trace)->arena->error, LK_ERROR_ARGUMENT, NOWHERE, __VA_ARGS__)

static int add_value(Trace *trace, Traced value) {
    if (trace->values.count >= MOST_VALUES || trace->arguments.count >= MOST_VALUES)
        REFUSE(trace, "the trace '%s' is too long: it has more than %d values or arguments",
               trace->name, MOST_VALUES);
    PUSH(trace->arena, trace->values, value);
    return trace->values.count - 1;
}

static void check_type(const Trace *trace, const char *what, Type type, int rank) {
    if ((unsigned)type >= TYPE_COUNT)
        REFUSE(trace, "'%s' has the unknown type %d", what, (int)type);
    if (type_is_complex(type))
        REFUSE(trace, "'%s' is %s, and a trace holds no complex values: write a plan", what,
               type_name(type));
    if (rank < 0 || rank > MOST_AXES)
        REFUSE(trace, "'%s' has %d axes, but the most is %d", what, rank, MOST_AXES);
}

static const char *new_name(Trace *trace, const TracedPorts *ports, const char *kind,
                            const char *name) {
    if (!*name)
        REFUSE(trace, "a %s of '%s' has an empty name", kind, trace->name);
    FOR_EACH (port, *ports)
        if (strcmp(port->name, name) == 0)
            REFUSE(trace, "'%s' already has a %s named '%s'", trace->name, kind, name);
    return arena_string(trace->lasting, name, strlen(name));
}

int trace_parameter(Trace *trace, const char *name, Type type, int rank) {
    check_type(trace, name, type, rank);
    name = new_name(trace, &trace->parameters, "parameter", name);
    int value = add_value(trace, (Traced){TRACED_PARAMETER, type, .rank = rank});
    PUSH(trace->arena, trace->parameters, (TracedPort){name, value});
    return value;
}

void trace_result(Trace *trace, const char *name, int value) {
    name = new_name(trace, &trace->results, "result", name);
    PUSH(trace->arena, trace->results, (TracedPort){name, value});
    trace->values.items[value].uses++;
}

static bool holds_the_same(const Captured *captured, const lk_view *view) {
    return captured->view.type == view->type && captured->view.rank == view->rank &&
           memcmp(captured->view.shape, view->shape, sizeof(int64_t) * (size_t)view->rank) == 0 &&
           (!captured->bytes || memcmp(captured->view.data, view->data, captured->bytes) == 0);
}

static int capture_array(Trace *trace, const lk_view *view) {
    size_t bytes = (size_t)view_bytes(view);
    uint64_t hash = XXH3_64bits(view->data, bytes);
    Captured **bucket = &trace->captured[hash % CAPTURE_BUCKETS];
    for (const Captured *older = *bucket; older; older = older->next)
        if (older->hash == hash && holds_the_same(older, view))
            return older->value;

    Captured *array = NEW(trace->arena, Captured);
    *array = (Captured){*view, bytes, hash, .next = *bucket};
    array->view.data = arena_copy(trace->lasting, view->data, bytes);
    array->value =
        add_value(trace, (Traced){TRACED_CONSTANT, view->type, view->rank, .array = array});
    *bucket = array;
    return array->value;
}

static int add_scalar(Trace *trace, Type type, Scalar scalar) {
    return add_value(trace, (Traced){TRACED_CONSTANT, type, .scalar = scalar});
}

int trace_constant(Trace *trace, const lk_view *view) {
    check_type(trace, "the constant", view->type, view->rank);
    return view->rank ? capture_array(trace, view)
                      : add_scalar(trace, view->type, scalar_load(view->type, view->data));
}

static void check_argument(const Trace *trace, const Function *callee, const Port *port,
                           const Traced *given) {
    if (given->type == port->type && given->rank == port->rank)
        return;
    if (given->rank == 0)
        REFUSE(trace, "'%s' of '%s' is %s, but it was given a scalar %s", port->name, callee->name,
               port->declared, type_name(given->type));
    REFUSE(trace, "'%s' of '%s' is %s, but it was given an array of %s with %d %s", port->name,
           callee->name, port->declared, type_name(given->type), given->rank,
           given->rank == 1 ? "axis" : "axes");
}

static void check_call(const Trace *trace, const Function *callee, const int *arguments,
                       int count) {
    if (count > callee->parameters.count)
        REFUSE(trace, "'%s' takes %d arguments, but it was given %d", callee->name,
               callee->parameters.count, count);
    for (int i = 0; i < callee->parameters.count; i++) {
        const Port *port = &callee->parameters.items[i];
        if (i < count)
            check_argument(trace, callee, port, &trace->values.items[arguments[i]]);
        else if (!port->has_default)
            REFUSE(trace, "'%s' needs an argument for '%s'", callee->name, port->name);
    }
    FOR_EACH (port, callee->results)
        check_type(trace, port->name, port->type, port->rank);
}

int trace_call(Trace *trace, const Function *callee, const int *arguments, int count) {
    check_call(trace, callee, arguments, count);
    TracedCall call = {callee, .first_argument = trace->arguments.count};
    for (int i = 0; i < callee->parameters.count; i++) {
        const Port *port = &callee->parameters.items[i];
        PUSH(trace->arena, trace->arguments,
             i < count ? arguments[i] : add_scalar(trace, port->type, port->default_value[0]));
    }
    call.first_result = trace->values.count;
    FOR_EACH (port, callee->results)
        add_value(trace, (Traced){TRACED_COMPUTED, port->type, .rank = port->rank});
    PUSH(trace->arena, trace->calls, call);
    for (int i = 0; i < count; i++)
        trace->values.items[arguments[i]].uses++;
    return call.first_result;
}
