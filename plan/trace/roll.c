/* Once values are in variables, two calls are alike if they have the same callee and variables, and
 * constants of the same shapes. A run of alike calls becomes a loop that makes exactly those calls.
 * Constants that differ from round to round go into a table, indexed by the round. */
#include "plan/trace/roll.h"

#include <string.h>
#include <xxhash.h>

#include "base/text.h"
#include "ir/compose.h"
#include "plan/trace/repeats.h"
#include "plan/trace/variables.h"

/* What stands for a value in the plan: an array, or else a scalar or its variable. */
typedef struct Operand {
    Array *array;
    Node *node;
} Operand;

/* A loop that is being built, inside `outer`. */
typedef struct Loop {
    const struct Loop *outer;
    int period, rounds; /* the period is in calls */
    int all_rounds;     /* in all rounds of the outer loops */
    Node *counter;
} Loop;

typedef struct Roller {
    const Trace *trace;
    Arena *scratch;
    Builder builder;
    const int *variables; /* by value */
    Operand *operands;    /* by value; a variable's is at its first value */
    uint64_t *marks;      /* by call: a hash, the same for calls that are alike */
} Roller;

/* ---- Calls that are alike ---- */

static const Traced *value_at(const Roller *roller, int index) {
    return &roller->trace->values.items[index];
}

static int argument_of(const Roller *roller, int call, int position) {
    const Trace *trace = roller->trace;
    return trace->arguments.items[trace->calls.items[call].first_argument + position];
}

/* An array with several uses keeps its identity, as a table would copy it for each. */
static bool may_vary(const Traced *value) {
    return value->kind == TRACED_CONSTANT &&
           (value->rank == 0 || (value->rank < MAX_RANK && value->uses == 1));
}

/* What two calls must have in common at one argument or result. */
typedef struct Role {
    int64_t value; /* or its variable; -1 for a constant that may vary */
    int64_t extent[MAX_RANK];
} Role;

static int role_count(const TracedCall *call) {
    return call->callee->parameters.count + call->callee->results.count;
}

static Role role_of(const Roller *roller, int call, int position) {
    const TracedCall *traced = &roller->trace->calls.items[call];
    int result = position - traced->callee->parameters.count;
    int index = result < 0 ? argument_of(roller, call, position) : traced->first_result + result;
    const Traced *value = value_at(roller, index);
    if (!may_vary(value))
        return (Role){.value = value->kind == TRACED_COMPUTED ? roller->variables[index] : index};
    Role role = {.value = -1};
    for (int axis = 0; axis < value->rank; axis++)
        role.extent[axis] = value->array->view.shape[axis];
    return role;
}

static uint64_t mark_of(const Roller *roller, int call) {
    const TracedCall *traced = &roller->trace->calls.items[call];
    uint64_t mark = (uintptr_t)traced->callee;
    for (int position = 0; position < role_count(traced); position++) {
        Role role = role_of(roller, call, position);
        mark = XXH3_64bits_withSeed(&role, sizeof role, mark);
    }
    return mark;
}

static bool are_alike(const Roller *roller, int first, int second) {
    const TracedCall *calls = roller->trace->calls.items;
    bool alike = calls[first].callee == calls[second].callee;
    for (int position = 0; alike && position < role_count(&calls[first]); position++) {
        Role roles[] = {role_of(roller, first, position), role_of(roller, second, position)};
        alike = memcmp(&roles[0], &roles[1], sizeof(Role)) == 0;
    }
    return alike;
}

static int count_rounds(const Roller *roller, int start, int end, int period) {
    int reached = start + period;
    while (reached < end && are_alike(roller, reached, reached - period))
        reached++;
    return (reached - start) / period;
}

/* ---- Arguments ---- */

static Operand operand_of(Roller *roller, int index) {
    const Traced *value = value_at(roller, index);
    Builder *builder = &roller->builder;
    if (value->kind == TRACED_COMPUTED) {
        Operand variable = roller->operands[roller->variables[index]];
        return value->rank ? variable : (Operand){.node = build_get(builder, variable.node)};
    }
    if (value->kind == TRACED_CONSTANT && value->rank == 0)
        return (Operand){.node = build_constant(builder, value->type, value->scalar)};
    Operand *operand = &roller->operands[index];
    if (value->kind == TRACED_CONSTANT && !operand->array)
        operand->array = build_table(builder, "captured", value->type, value->rank,
                                     value->array->view.shape, value->array->view.data);
    return *operand;
}

/* The argument that a call of the loops' first round has in round `round` of them all. */
static const Traced *argument_in_round(const Roller *roller, const Loop *loop, int call,
                                       int position, int round) {
    for (; loop; loop = loop->outer) {
        call += round % loop->rounds * loop->period;
        round /= loop->rounds;
    }
    return value_at(roller, argument_of(roller, call, position));
}

static Node *present_round(Builder *builder, const Loop *loop) {
    if (!loop->outer)
        return loop->counter;
    Node *before = build_binary(builder, OP_MUL, present_round(builder, loop->outer),
                                build_number(builder, LK_I32, loop->rounds));
    return build_binary(builder, OP_ADD, before, loop->counter);
}

static bool varies(const Roller *roller, const Loop *loop, int call, int position) {
    const Traced *first = value_at(roller, argument_of(roller, call, position));
    if (!loop || !may_vary(first))
        return false;
    for (int round = 1; round < loop->all_rounds; round++)
        if (first->rank || argument_in_round(roller, loop, call, position, round)->scalar.whole !=
                               first->scalar.whole)
            return true;
    return false;
}

static Array *table_of_rounds(Roller *roller, const Loop *loop, int call, int position) {
    const Port *port = &roller->trace->calls.items[call].callee->parameters.items[position];
    const Traced *first = value_at(roller, argument_of(roller, call, position));
    size_t bytes = port->rank ? first->array->bytes : (size_t)type_size(port->type);
    char *rows = arena_alloc(roller->builder.arena, bytes * (size_t)loop->all_rounds);
    for (int round = 0; round < loop->all_rounds; round++) {
        const Traced *value = argument_in_round(roller, loop, call, position, round);
        if (port->rank)
            memcpy(rows + bytes * (size_t)round, value->array->view.data, bytes);
        else
            scalar_store(port->type, rows + bytes * (size_t)round, value->scalar);
    }
    int64_t shape[MAX_RANK] = {loop->all_rounds};
    for (int axis = 0; axis < port->rank; axis++)
        shape[axis + 1] = first->array->view.shape[axis];
    return build_table(&roller->builder, port->name, port->type, port->rank + 1, shape, rows);
}

static Operand roll_argument(Roller *roller, const Loop *loop, int call, int position) {
    if (!varies(roller, loop, call, position))
        return operand_of(roller, argument_of(roller, call, position));
    Builder *builder = &roller->builder;
    Array *table = table_of_rounds(roller, loop, call, position);
    Node *round = present_round(builder, loop);
    if (table->rank == 1)
        return (Operand){.node = build_load(builder, table, &round)};
    Array *row = build_array(builder, ARRAY_VARIABLE, table->name, table->type, table->rank - 1);
    Call *slice = compose_operation(builder, OP_SLICE, &round, 1)->call;
    PUSH(builder->arena, slice->reads, table);
    PUSH(builder->arena, slice->writes, row);
    return (Operand){.array = row};
}

/* ---- The plan ---- */

static void roll_call(Roller *roller, const Loop *loop, int call) {
    Builder *builder = &roller->builder;
    const TracedCall *traced = &roller->trace->calls.items[call];
    builder->place = traced->callee->place; /* the nearest that a recorded call has to a place */
    Call made = {.callee = traced->callee};
    NodeList scalars = {0};
    for (int position = 0; position < traced->callee->parameters.count; position++) {
        Operand argument = roll_argument(roller, loop, call, position);
        if (argument.array)
            PUSH(builder->arena, made.reads, argument.array);
        else
            PUSH(roller->scratch, scalars, argument.node);
    }
    for (int i = 0; i < traced->callee->results.count; i++) {
        Operand variable = roller->operands[roller->variables[traced->first_result + i]];
        if (variable.array)
            PUSH(builder->arena, made.writes, variable.array);
        else
            PUSH(builder->arena, made.variables, variable.node);
    }
    *compose_operation(builder, OP_CALL, scalars.items, scalars.count)->call = made;
}

static void roll_calls(Roller *roller, const Loop *outer, int start, int end) {
    Builder *builder = &roller->builder;
    const int *periods = find_periods(roller->scratch, roller->marks + start, end - start);
    for (int call = start; call < end;) {
        int period = periods[call - start];
        int rounds = period ? count_rounds(roller, call, end, period) : 1;
        if (rounds == 1) {
            roll_call(roller, outer, call++);
            continue;
        }
        builder->place = roller->trace->calls.items[call].callee->place;
        Node *counter = build_begin(builder, (Node){OP_FOR, LK_I32, .text = "round",
                                                    ARGUMENTS(build_number(builder, LK_I32, 0),
                                                              build_number(builder, LK_I32, rounds),
                                                              build_number(builder, LK_I32, 1))});
        Loop loop = {outer, period, rounds, rounds * (outer ? outer->all_rounds : 1), counter};
        roll_calls(roller, &loop, call, call + period);
        build_end(builder, counter);
        call += period * rounds;
    }
}

static void declare_parameter(Roller *roller, const TracedPort *traced) {
    Builder *builder = &roller->builder;
    const Traced *value = value_at(roller, traced->value);
    Port *port = build_parameter(builder, traced->name, value->type, value->rank);
    port->declared = unnamed_shape(builder->arena, value->type, value->rank);
    Operand *operand = &roller->operands[traced->value];
    operand->array = port->array;
    for (int axis = 0; axis < value->rank; axis++)
        port->array->extent[axis] = build_extent(builder, port->array, axis);
    if (value->rank == 0)
        operand->node = build(builder, (Node){OP_ARGUMENT, value->type,
                                              .number = builder->function->scalar_count - 1});
}

/* Each variable is named after the first result that it holds. */
static void declare_variables(Roller *roller, const TracedCall *call) {
    Builder *builder = &roller->builder;
    for (int i = 0; i < call->callee->results.count; i++) {
        const Port *port = &call->callee->results.items[i];
        int index = call->first_result + i;
        if (roller->variables[index] != index)
            continue;
        if (port->rank)
            roller->operands[index].array =
                build_array(builder, ARRAY_VARIABLE, port->name, port->type, port->rank);
        else
            roller->operands[index].node = build_variable(builder, port->name, port->type, NULL);
    }
}

static void declare_result(Roller *roller, const TracedPort *traced) {
    Builder *builder = &roller->builder;
    const Traced *value = value_at(roller, traced->value);
    Operand operand = operand_of(roller, traced->value);
    Port port = {traced->name, unnamed_shape(builder->arena, value->type, value->rank), value->type,
                 value->rank, .array = operand.array};
    if (value->rank == 0)
        port.variable = build_variable(builder, port.name, port.type, operand.node);
    PUSH(builder->arena, builder->function->results, port);
}

Function *roll_trace(const Trace *trace) {
    Arena *scratch = trace->arena;
    Roller roller = {trace,
                     scratch,
                     builder_new(trace->lasting, trace->name, NOWHERE, false, trace_math(trace)),
                     assign_variables(scratch, trace),
                     NEW_ARRAY(scratch, Operand, trace->values.count),
                     NEW_ARRAY(scratch, uint64_t, trace->calls.count)};
    FOR_EACH (parameter, trace->parameters)
        declare_parameter(&roller, parameter);
    for (int call = 0; call < trace->calls.count; call++) {
        declare_variables(&roller, &trace->calls.items[call]);
        roller.marks[call] = mark_of(&roller, call);
    }
    roll_calls(&roller, NULL, 0, trace->calls.count);
    FOR_EACH (result, trace->results)
        declare_result(&roller, result);
    compose_finish(&roller.builder);
    return roller.builder.function;
}
