/* The order in which a group of vectors works out its terms, so that each is worked out once.
 *
 * A term that another row of the group has is taken from there. One that lies a few cells to the
 * left of another is shifted out of that, and out of the same vector of the group before, which
 * the loop carries. No arithmetic changes, so no bit does. */
#pragma once

#include "simd/terms.h"

/* Vectors that run together, instruction by instruction: `across` in each of `rows` rows. */
typedef struct VectorGroup {
    int rows, across;
} VectorGroup;

/* A node's value in one of a group's vectors. */
typedef struct NodePart {
    const Node *node;
    int part;
} NodePart;

enum { NO_CARRY = -1 };

typedef struct Turn {
    NodePart made;
    NodePart from; /* its node is null if the value is to be computed */
    int shift;     /* lanes, which come from the part before that one, or else from a carry */
    int carry;
} Turn;

typedef LIST(Turn) TurnList;

typedef struct Carry {
    NodePart kept;  /* for the next group */
    NodePart first; /* whose first lanes stand for that one's last, before there has been a group */
    int shift;      /* how many */
} Carry;

typedef struct Reuse {
    const Term *terms;
    TurnList turns;
    TurnList opening; /* which work out each carry's `first` */
    LIST(Carry) carries;
    double operations, divisions, roots; /* that are saved, for each vector */
} Reuse;

const Reuse *plan_reuse(Arena *arena, const Lanes *lanes, const Term *terms, VectorGroup group,
                        int lane_count);
