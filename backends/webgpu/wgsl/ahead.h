/* A loop that stores, as a sweep along a line does, waits for memory in every round: a driver moves
 * no load above a store that might change it. With few cells, nothing else runs meanwhile. So
 * several rounds are written together, after all of their loads that no such store can change. */
#pragma once

#include "ir/ir.h"

/* By node id. */
typedef struct Ahead {
    bool *is_early; /* it is worked out for all the rounds before the first begins */
    /* The one store that makes what a load reads in the next round, which then needs no trip
     * through memory; or null. */
    const Node **maker;
} Ahead;

/* For an OP_FOR that has no loops inside it, and does all its rounds. */
Ahead find_ahead(Arena *arena, const Function *kernel, const Node *loop);
