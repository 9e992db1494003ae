/* Finds the values of a region's version that are the same expression at different cells, as the
 * fluxes through a cell's two faces are. */
#pragma once

#include "simd/lanes.h"

/* Terms of one kind differ only in where they lie: one at `column` + 1 has the value that one at
 * `column` has in the next cell. */
typedef struct Term {
    /* The first of its kind. It is null unless the node is at the top of the body, and follows from
     * nothing but reads that cannot fail. Such a node can be worked out at any time. */
    const Node *kind;
    int row, column;
    int cost;         /* in instructions, with all that it follows from; capped */
    int stage;        /* the most divisions and roots that lie on a way to it, its own included */
    const Node *next; /* of its kind */
} Term;

static inline bool uses_divider(const Node *node) {
    return type_is_float(node->type) && (node->op == OP_DIV || node->op == OP_SQRT);
}

static inline bool divides_by_invariant(const Node *node) {
    return node->op == OP_DIV && type_is_float(node->type) && node->arguments[1]->invariant;
}

/* By node id. */
const Term *find_terms(Arena *arena, const Lanes *lanes);
