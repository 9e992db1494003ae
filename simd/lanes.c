#include "simd/lanes.h"

#include <stdlib.h>

#include "ir/launch.h"
#include "ir/range.h"

/* A nest round the node being looked at. */
typedef struct Around {
    const Node *nest;
    const Block *side;
    const struct Around *outer;
} Around;

typedef struct Analysis {
    Lanes lanes;
    int *position;  /* by id, in the order of the text */
    int *last_read; /* by a variable's id: the position of its last get */
    int count;
    bool changed;
} Analysis;

static void number(Node *node, void *context) {
    Analysis *state = context;
    state->position[node->id] = ++state->count;
    if (node->op == OP_GET)
        state->last_read[node->target->id] = state->count;
}

static int end_of(const Analysis *state, const Block *block) {
    const Node *last = block->last;
    while (last->otherwise.last || last->body.last)
        last = last->otherwise.last ? last->otherwise.last : last->body.last;
    return state->position[last->id];
}

static void raise_flag(Analysis *state, bool *flag, bool value) {
    state->changed |= value && !*flag;
    *flag |= value;
}

/* Facts only ever grow, so the analysis ends. */
static void join(Analysis *state, const Node *node, Lane lane) {
    Lane *known = &state->lanes.of[node->id];
    raise_flag(state, &known->varying, lane.varying || lane.step != known->step);
    raise_flag(state, &known->by_row, lane.by_row);
    raise_flag(state, &known->from_memory, lane.from_memory);
    raise_flag(state, &known->from_list, lane.from_list);
    raise_flag(state, &known->from_cell, lane.from_cell);
}

/* The step of an i32 whose arguments do not vary, or false if it does. */
static bool find_step(const Lanes *lanes, const Node *node, uint32_t *step) {
    const Node *last = node->arguments[node->count - 1];
    uint32_t a = (uint32_t)lanes->of[node->arguments[0]->id].step,
             b = (uint32_t)lanes->of[last->id].step;
    switch (node->op) {
    case OP_ADD: *step = a + b; return true;
    case OP_SUB: *step = a - b; return true;
    case OP_NEG:
    case OP_NOT: *step = -a; return true;
    case OP_MUL: *step = a * (uint32_t)last->constant.whole; return last->op == OP_CONSTANT;
    case OP_SHL: *step = a << (last->constant.whole & 31); return last->op == OP_CONSTANT;
    case OP_SELECT: *step = b; return (uint32_t)lanes->of[node->arguments[1]->id].step == b;
    case OP_FOR: *step = a; return b == 0;
    default: return false;
    }
}

Lane lane_of_value(const Lanes *lanes, const Node *node) {
    int rank = lanes->kernel->rank;
    if (node->op == OP_INDEX)
        return (Lane){.step = node->number == rank - 1 && !lanes->is_single,
                      .by_row = node->number == rank - 2,
                      .from_cell = node->number >= rank - 2};
    if (node->op == OP_GET)
        return lanes->of[node->target->id];
    if (node->op == OP_VARIABLE)
        return node->count ? lanes->of[node->arguments[0]->id] : (Lane){0};

    Lane lane = {0};
    bool strided = false;
    for (int i = 0; i < node->count; i++) {
        if (!node->arguments[i] || (node->op == OP_FOR && i == 1)) /* the end only parks lanes */
            continue;
        Lane argument = lanes->of[node->arguments[i]->id];
        lane.varying |= argument.varying;
        lane.by_row |= argument.by_row;
        lane.from_memory |= argument.from_memory;
        lane.from_list |= argument.from_list;
        lane.from_cell |= argument.from_cell && node->op != OP_LOAD;
        strided |= argument.step != 0;
    }
    if (node->op == OP_LOAD && node->array->kind == ARRAY_LOCAL)
        return (Lane){.varying = true, .by_row = true, .from_memory = true, .from_list = true};
    lane.from_memory |= node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER;
    lane.from_list |=
        node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER && (strided || lane.varying);
    uint32_t step = 0;
    if (strided && !lane.varying)
        lane.varying =
            node->type != LK_I32 || node->op == OP_LOAD || !find_step(lanes, node, &step);
    lane.step = lane.varying ? 0 : (int32_t)step;
    return lane;
}

static void analyse_exit(Analysis *state, const Node *exit, const Around *around) {
    Flow *flow = state->lanes.flow;
    for (const Around *at = around; at && at->nest != exit->target; at = at->outer)
        raise_flag(state, &flow[exit->id].masked, flow[at->nest->id].parks);
    if (!flow[exit->id].masked)
        return;
    raise_flag(state, &flow[exit->target->id].parks, true);
    for (const Around *at = around; at && at->nest != exit->target; at = at->outer)
        raise_flag(state, &flow[at->nest->id].escapes, true);
}

/* A set must spare parked lanes only if they can still read the variable: further on, or in another
 * round of a loop that lies between the variable and the nest where they wait. */
static void analyse_set(Analysis *state, const Node *set, const Around *around) {
    const Node *variable = set->target;
    bool parked = false, spares = false;
    for (const Around *at = around;
         at && state->position[at->nest->id] > state->position[variable->id]; at = at->outer) {
        bool parks = state->lanes.flow[at->nest->id].parks;
        spares |= parked && op_is(at->nest->op, REPEATS);
        spares |= parks && state->last_read[variable->id] > end_of(state, at->side);
        parked |= parks;
    }
    raise_flag(state, &state->lanes.flow[set->id].masked, spares);
    Lane lane = state->lanes.of[set->arguments[0]->id];
    lane.varying |= spares;
    lane.by_row |= spares;
    join(state, variable, lane);
}

static void analyse_block(Analysis *state, const Block *block, const Around *around, bool first) {
    FOR_EACH_NODE (node, *block) {
        if (op_is(node->op, VALUE) || node->op == OP_VARIABLE) {
            Lane lane = lane_of_value(&state->lanes, node);
            if (first)
                state->lanes.of[node->id] = lane;
            join(state, node, lane);
        } else if (node->op == OP_SET) {
            analyse_set(state, node, around);
        } else if (node->op == OP_EXIT) {
            analyse_exit(state, node, around);
        }
        if (!op_is(node->op, NESTS))
            continue;
        for (int i = 0; i < node->count; i++)
            raise_flag(state, &state->lanes.flow[node->id].parks,
                       !is_uniform(&state->lanes, node->arguments[i]));
        analyse_block(state, &node->body, &(Around){node, &node->body, around}, first);
        analyse_block(state, &node->otherwise, &(Around){node, &node->otherwise, around}, first);
    }
}

static Lanes analyse(Arena *arena, const Function *kernel, bool is_single) {
    Analysis state = {{kernel, NEW_ARRAY(arena, Lane, kernel->node_count),
                       NEW_ARRAY(arena, Flow, kernel->node_count), is_single},
                      NEW_ARRAY(arena, int, kernel->node_count),
                      .last_read = NEW_ARRAY(arena, int, kernel->node_count)};
    function_visit(kernel, number, &state);
    analyse_block(&state, &kernel->body, NULL, true);
    do {
        state.changed = false;
        analyse_block(&state, &kernel->body, NULL, false);
    } while (state.changed);
    return state.lanes;
}

Lanes find_lanes(Arena *arena, const Function *kernel) {
    return analyse(arena, kernel, false);
}

Lanes find_single_lane(Arena *arena, const Function *kernel) {
    return analyse(arena, kernel, true);
}

Access classify_access(const Lanes *lanes, const Node *node) {
    const Array *array = node->array;
    Access access = {ACCESS_UNIFORM, 0, 0};
    int64_t pitch = 1; /* 0 once it depends on the shape */
    bool known = true;
    for (int axis = node_index_count(node) - 1; axis >= 0; axis--) {
        Lane lane = lanes->of[node->arguments[axis]->id];
        if (lane.varying || lane.step) {
            access.kind =
                lane.varying || access.kind == ACCESS_GATHER ? ACCESS_GATHER : ACCESS_STRIDED;
            access.axis = axis;
            access.step += lane.step * pitch;
            known &= pitch != 0;
        }
        const Node *extent = array->extent[axis];
        pitch = axis == array->rank - 1 && extent->op == OP_CONSTANT &&
                        row_is_short(extent->constant.whole)
                    ? extent->constant.whole
                    : 0;
    }
    if (access.kind != ACCESS_STRIDED || !known)
        access.step = 0;
    else if (access.step == 1 && access.axis == array->rank - 1)
        access.kind = ACCESS_CONTIGUOUS;
    return access;
}

bool is_looked_up(const Lanes *lanes, const Node *load, int axis) {
    Lane lane = lanes->of[load->arguments[axis]->id];
    bool may_be_table = load->array->rank == 1 || load->array->extent[axis]->op == OP_CONSTANT;
    return lane.from_list && (may_be_table || !lane.from_cell);
}

static bool follows_counter(const Node *value, int depth) {
    bool follows = value->op == OP_FOR;
    for (int i = 0; depth && op_is(value->op, PURE) && i < value->count; i++)
        follows |= follows_counter(value->arguments[i], depth - 1);
    return follows;
}

bool walks_column(const Lanes *lanes, const Node *node) {
    enum { DEEPEST_INDEX = 4 };
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER)
        return false;
    bool walks = false;
    for (int axis = 0; axis < node->array->rank; axis++) {
        const AxisMap *map = &node->array->map[axis];
        walks |= (!map->low || map->cell_axis == NO_AXIS) &&
                 follows_counter(node->arguments[axis], DEEPEST_INDEX);
    }
    return walks && classify_access(lanes, node).kind == ACCESS_CONTIGUOUS;
}

Stretch stretch_of(const Lanes *lanes, const Node *load) {
    enum { MOST_SHIFT = 3, NEAR = 64 };
    int last = load->array->rank - 1;
    Affine outer = affine_of(load->arguments[last]);
    const Node *term = outer.terms[0].value;
    bool is_stretched = load->op == OP_LOAD && load->array->kind == ARRAY_PARAMETER &&
                        outer.count == 1 && outer.terms[0].factor == 1 && term->op == OP_SHR &&
                        term->arguments[1]->op == OP_CONSTANT &&
                        (uint64_t)term->arguments[1]->constant.whole <= MOST_SHIFT;
    for (int axis = 0; axis < last; axis++)
        is_stretched &= is_uniform(lanes, load->arguments[axis]);
    if (!is_stretched)
        return (Stretch){0};
    Affine inner = affine_of(term->arguments[0]);
    return affine_take_index(&inner, lanes->kernel->rank - 1) == 1 && !inner.count &&
                   llabs(inner.constant) < NEAR && llabs(outer.constant) < NEAR
               ? (Stretch){(int)term->arguments[1]->constant.whole, (int)inner.constant,
                           (int)outer.constant}
               : (Stretch){0};
}

const char *access_name(AccessKind kind) {
    static const char *const names[] = {"uniform", "contiguous", "strided", "gather"};
    return names[kind];
}

const char *lanes_remark(const void *context, const Node *node) {
    const Lanes *lanes = context;
    Flow flow = lanes->flow[node->id];
    if (op_is(node->op, ACCESSES) && node_index_count(node))
        return access_name(classify_access(lanes, node).kind);
    if (flow.parks || flow.masked)
        return flow.parks ? "divergent" : "masked";
    if ((!op_is(node->op, VALUE) && node->op != OP_VARIABLE) || node->invariant)
        return NULL;
    return lanes->of[node->id].varying ? "varying"
           : is_uniform(lanes, node)   ? "uniform"
                                       : "strided";
}
