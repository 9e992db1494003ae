#include "simd/loop_lanes.h"

#include <math.h>
#include <string.h>

#include "ir/work.h"

/* In cycles for one round, whatever the width. */
static const double IN_TURN = 0.4, AHEAD = 0.06, GATHER = 1.3, PASSED_ON = 0.4, FOLD = 0.3;
static const double FLOAT_CHAIN = 4; /* from one round's float variable to the next's */
static const double WORTHWHILE = 0.6;
enum { FEWEST_ROUNDS = 12 };

typedef struct Body {
    LoopLanes *loops;
    const Node *loop;
    int *uses;       /* by id; of a variable, its gets and sets in the loop */
    bool *is_inside; /* by id */
    bool *is_set;    /* by a variable's id */
    bool is_plain;   /* no loop in it, and no way out */
} Body;

static void note_node(Node *node, void *context) {
    Body *body = context;
    body->is_inside[node->id] = true;
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i])
            body->uses[node->arguments[i]->id]++;
    if (node->op == OP_GET || node->op == OP_SET)
        body->uses[node->target->id]++;
    if (node->op == OP_SET)
        body->is_set[node->target->id] = true;
    body->is_plain &=
        !op_is(node->op, REPEATS) && (node->op != OP_EXIT || body->is_inside[node->target->id]);
}

static bool is_ready(const Body *body, const Node *value) {
    RoundPart part = body->loops->part[value->id];
    return !body->is_inside[value->id] || (part != ROUND_IN_TURN && part != ROUND_FOLDED);
}

static bool may_go_ahead(const Body *body, const Node *node) {
    if (node->op == OP_GET)
        return !body->is_inside[node->target->id] && !body->is_set[node->target->id];
    bool may =
        op_is(node->op, PURE) || (node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER);
    for (int i = 0; i < node->count; i++)
        may &= !node->arguments[i] || is_ready(body, node->arguments[i]);
    return may;
}

static bool may_fold(const Body *body, const Node *set) {
    const Node *step = set->arguments[0], *variable = set->target;
    bool brackets = step->op == OP_ADD
                        ? type_is_integer(step->type)
                        : (step->op == OP_MIN || step->op == OP_MAX) && step->type != LK_BOOL;
    if (!brackets || body->is_inside[variable->id] || body->uses[variable->id] != 2)
        return false;
    int side = folded_side(set);
    const Node *before = step->arguments[side];
    return before->op == OP_GET && before->target == variable && body->is_inside[before->id] &&
           body->uses[before->id] == 1 && body->uses[step->id] == 1 &&
           is_ready(body, step->arguments[!side]);
}

static void keep_arguments(Node *node, void *context) {
    LoopLanes *loops = context;
    for (int i = 0; loops->part[node->id] == ROUND_IN_TURN && i < node->count; i++)
        if (node->arguments[i] && loops->part[node->arguments[i]->id] == ROUND_AHEAD)
            loops->part[node->arguments[i]->id] = ROUND_KEPT;
}

static void divide_body(const Body *body) {
    LoopLanes *loops = body->loops;
    loops->lanes.of[body->loop->id].step = 1;
    FOR_EACH_NODE (node, body->loop->body) {
        if (may_go_ahead(body, node)) {
            Lane lane = loops->lanes.of[node->id] = lane_of_value(&loops->lanes, node);
            loops->part[node->id] = lane.varying ? ROUND_AHEAD : ROUND_SCALAR;
        } else if (node->op == OP_SET && may_fold(body, node)) {
            const Node *step = node->arguments[0];
            loops->part[node->id] = loops->part[step->id] =
                loops->part[step->arguments[folded_side(node)]->id] = ROUND_FOLDED;
        }
    }
    block_visit(&body->loop->body, keep_arguments, loops);
}

static bool gains(const Body *body) {
    const LoopLanes *loops = body->loops;
    double plain = 1, split = 0, plain_chain = 0, split_chain = 0;
    bool has_turns = false;
    FOR_EACH_NODE (node, body->loop->body) {
        RoundPart part = loops->part[node->id];
        double cost = OP_INFO[node->op].cost;
        bool gathers =
            node->op == OP_LOAD && classify_access(&loops->lanes, node).kind >= ACCESS_STRIDED;
        bool chains = node->op == OP_SET && type_is_float(node->target->type);
        plain += IN_TURN * cost;
        split += part == ROUND_IN_TURN  ? IN_TURN * cost
                 : part == ROUND_FOLDED ? FOLD * (node->op == OP_SET)
                 : gathers              ? GATHER
                                        : AHEAD * cost;
        split += PASSED_ON * (part == ROUND_KEPT);
        has_turns |= part == ROUND_IN_TURN;
        plain_chain = fmax(plain_chain, FLOAT_CHAIN * chains);
        split_chain = fmax(split_chain, FLOAT_CHAIN * (chains && part == ROUND_IN_TURN));
    }
    return fmax(split + has_turns, split_chain) < WORTHWHILE * fmax(plain, plain_chain);
}

static void forget(Node *node, void *context) {
    LoopLanes *loops = context;
    loops->part[node->id] = ROUND_IN_TURN;
    loops->lanes.of[node->id] = (Lane){0};
}

typedef struct Search {
    Body body;
    bool has_found;
} Search;

static void try_loop(Node *loop, void *context) {
    Search *search = context;
    if (loop->op != OP_FOR || loop->type != LK_I32 || !node_is_whole(loop->arguments[2], 1) ||
        likely_trips(loop, NULL) < FEWEST_ROUNDS)
        return;
    Body *body = &search->body;
    size_t count = (size_t)body->loops->lanes.kernel->node_count;
    memset(body->uses, 0, count * sizeof *body->uses);
    memset(body->is_inside, 0, count);
    memset(body->is_set, 0, count);
    body->loop = loop;
    body->is_plain = true;
    block_visit(&loop->body, note_node, body);
    if (!body->is_plain)
        return;
    divide_body(body);
    if (gains(body)) {
        body->loops->part[loop->id] = ROUND_SCALAR;
        search->has_found = true;
        return;
    }
    forget(loop, body->loops);
    block_visit(&loop->body, forget, body->loops);
}

const LoopLanes *plan_loop_lanes(Arena *arena, const Function *kernel, int width) {
    LoopLanes *loops = NEW(arena, LoopLanes);
    *loops = (LoopLanes){{kernel, NEW_ARRAY(arena, Lane, kernel->node_count), .is_single = true},
                         NEW_ARRAY(arena, RoundPart, kernel->node_count),
                         width};
    Search search = {.body = {loops, .uses = NEW_ARRAY(arena, int, kernel->node_count),
                              .is_inside = NEW_ARRAY(arena, bool, kernel->node_count),
                              .is_set = NEW_ARRAY(arena, bool, kernel->node_count)}};
    block_visit(&kernel->body, try_loop, &search);
    return search.has_found ? loops : NULL;
}
