#include "ir/compose.h"

#include "ir/liveness.h"
#include "ir/verify.h"

Node *compose_operation(Builder *builder, Op op, Node *const *scalars, int count) {
    return build(builder, (Node){op, .count = count, .arguments = (Node **)scalars,
                                 .call = NEW(builder->arena, Call)});
}

void compose_move(Builder *builder, Array *to, Array *from) {
    Call *call = compose_operation(builder, OP_MOVE, NULL, 0)->call;
    PUSH(builder->arena, call->reads, from);
    PUSH(builder->arena, call->writes, to);
}

Call *compose_call(Builder *builder, const Function *callee, Node *const *scalars,
                   Array *const *arrays) {
    Arena *arena = builder->arena;
    Call made = {.callee = callee};
    for (int i = 0; i < callee->input_count; i++)
        PUSH(arena, made.reads, arrays[i]);
    FOR_EACH (port, callee->results) {
        if (!port->rank) {
            PUSH(arena, made.variables, build_variable(builder, port->name, port->type, NULL));
            continue;
        }
        Array *result = build_array(builder, ARRAY_VARIABLE, port->name, port->type, port->rank);
        result->is_complex = port->is_complex;
        PUSH(arena, made.writes, result);
    }
    Call *call = compose_operation(builder, OP_CALL, scalars, callee->scalar_count)->call;
    *call = made;
    return call;
}

void compose_finish(Builder *builder) {
    mark_last_uses(builder);
    verify(builder->arena, builder->function, "liveness");
}

static Array *add_array_parameter(Builder *builder, const char *name, Type type, int rank) {
    Array *array = build_parameter(builder, name, type, rank)->array;
    for (int axis = 0; axis < rank; axis++)
        array->extent[axis] = build_extent(builder, array, axis);
    return array;
}

Function *compose_kernel_plan(Arena *arena, const Function *kernel) {
    Builder builder = builder_new(arena, kernel->name, kernel->place, false, kernel->math);
    Function *plan = builder.function;
    NodeList scalars = {0};
    ArrayList arrays = {0};
    FOR_EACH (port, kernel->parameters) {
        Port own = *port;
        if (port->rank) {
            own.array = add_array_parameter(&builder, port->name, port->type, port->rank);
            PUSH(arena, arrays, own.array);
        } else {
            build_parameter(&builder, port->name, port->type, 0);
            PUSH(arena, scalars,
                 build(&builder, (Node){OP_ARGUMENT, port->type, .number = scalars.count}));
        }
        plan->parameters.items[plan->parameters.count - 1] = own;
    }
    const Call *call = compose_call(&builder, kernel, scalars.items, arrays.items);
    int written = 0, assigned = 0;
    FOR_EACH (port, kernel->results) {
        Port own = *port;
        own.array = port->rank ? call->writes.items[written++] : NULL;
        own.variable = port->rank ? NULL : call->variables.items[assigned++];
        PUSH(arena, plan->results, own);
    }
    compose_finish(&builder);
    return plan;
}

typedef struct Search {
    Arena *arena;
    FunctionList found;
} Search;

static void add_callee(Node *node, void *context) {
    Search *search = context;
    if (node->op != OP_CALL)
        return;
    FOR_EACH (function, search->found)
        if (*function == node->call->callee)
            return;
    PUSH(search->arena, search->found, node->call->callee);
}

FunctionList plan_functions(Arena *arena, const Function *plan) {
    Search search = {.arena = arena};
    PUSH(arena, search.found, plan);
    for (int i = 0; i < search.found.count; i++)
        function_visit(search.found.items[i], add_callee, &search);
    return search.found;
}
