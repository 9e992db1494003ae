#include "ir/compose.h"

#include "ir/access.h"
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
        if (port->rank)
            PUSH(arena, made.writes,
                 build_array(builder, ARRAY_VARIABLE, port->name, port->type, port->rank));
        else
            PUSH(arena, made.variables, build_variable(builder, port->name, port->type, NULL));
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

/* Starts a kernel over the shape of its one parameter, and returns the cell's element of that. */
static Node *begin_elementwise(Builder *builder, Type type, int rank) {
    Function *kernel = builder->function;
    Array *array = add_array_parameter(builder, "array", type, rank);
    Node *cell[MAX_RANK] = {0};
    kernel->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        kernel->domain[axis] = array->extent[axis];
        kernel->index_name[axis] = unnamed_index(axis);
        cell[axis] = build_index(builder, axis);
    }
    return build_load(builder, array, cell);
}

static Array *add_result(Builder *builder, ArrayKind kind, Type type, int rank) {
    Array *array = build_array(builder, kind, "result", type, rank);
    for (int axis = 0; axis < rank; axis++)
        array->extent[axis] = builder->function->domain[axis];
    PUSH(builder->arena, builder->function->results,
         (Port){"result", type_name(type), type, rank, .array = array});
    return array;
}

Function *compose_reduction(Arena *arena, Collect collect, Type type, int rank, Place place,
                            lk_math math) {
    Builder builder = builder_new(arena, collect_name(collect), place, true, math);
    Type total = collect == COLLECT_SUM ? sum_type(type) : type;
    Node *element = build_cast(&builder, total, begin_elementwise(&builder, type, rank));
    Array *collector = add_result(&builder, ARRAY_COLLECTOR, total, 0);
    collector->collect = collect;
    build(&builder, (Node){OP_EMIT, total, ARGUMENTS(element), .array = collector});
    builder.function->is_built_in = true;
    find_access_maps(arena, builder.function);
    return builder.function;
}

Function *compose_cast(Arena *arena, Type to, Type from, int rank, Place place, lk_math math) {
    Builder builder = builder_new(arena, type_name(to), place, true, math);
    Node *element = build_cast(&builder, to, begin_elementwise(&builder, from, rank));
    build(&builder, (Node){OP_OUTPUT, to, ARGUMENTS(element),
                           .array = add_result(&builder, ARRAY_OUTPUT, to, rank)});
    builder.function->is_built_in = true;
    find_access_maps(arena, builder.function);
    return builder.function;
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
