/* Lanes along a loop, for a kernel that runs one cell at a time.
 *
 * Much of a loop's body often depends on the counter, but on no earlier round. That part is worked
 * out ahead, for a vector of rounds. The rest then runs round by round, so a float sum keeps its
 * order. Sums of integers, minima and maxima have the same bits however they are bracketed, and
 * take a whole vector at a time. */
#pragma once

#include "simd/lanes.h"

typedef enum RoundPart {
    ROUND_IN_TURN,
    ROUND_SCALAR, /* is cheap, and is worked out both ahead and in turn */
    ROUND_AHEAD,
    ROUND_KEPT,  /* is worked out ahead, and used in turn */
    ROUND_FOLDED /* the get, the operation and the set of a variable that takes whole vectors */
} RoundPart;

typedef struct LoopLanes {
    Lanes lanes;     /* in which the counters of those loops step */
    RoundPart *part; /* by node id. Such a loop is itself ROUND_SCALAR */
    int width;
} LoopLanes;

/* Null if no loop would gain. */
const LoopLanes *plan_loop_lanes(Arena *arena, const Function *kernel, int width);

static inline bool skips_its_turn(const LoopLanes *loops, const Node *node) {
    return loops && loops->part[node->id] >= ROUND_AHEAD;
}

/* Which argument of a folded set's operation is the variable. */
static inline int folded_side(const Node *set) {
    const Node *second = set->arguments[0]->arguments[1];
    return second->op == OP_GET && second->target == set->target;
}
