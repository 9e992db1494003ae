/* Reads a scan per bin or a prefix per cell as a fold, and proves that it is one. */
#pragma once

#include "ir/idioms/conditions.h"
#include "ir/idioms/rewrite.h"

/* A condition under which a set changes its variable. */
typedef struct Gate {
    const Node *condition;
    bool holds;
} Gate;

typedef struct Update {
    Fold fold;
    const Node *set;
    LIST(Gate) gates;
    const Node *terms[2];
} Update;

typedef struct Folding {
    const Origins *origins;
    const Pattern *pattern;
    const Node *loops[MOST_LEVELS]; /* from the outermost */
    int levels;
    LIST(Update) updates;
    Ramp bin;                    /* where the pattern has a test */
    bool is_centred;             /* a half is then added to the bin */
    LIST(struct Folding) others; /* of a scan: one for each further axis of its bins */
    /* Of a prefix. */
    bool is_reversed;  /* the cells share the rounds at the loop's end */
    bool includes_bin; /* its test passes the round whose counter equals the bin */
} Folding;

/* Returns the obstacle, or null. */
const char *read_folding(Arena *scratch, const Origins *origins, const Pattern *pattern,
                         Folding *folding);

/* Fills in the rewrite's folds and kernels. */
void derive_folded(Arena *arena, Arena *scratch, const Folding *folding, Rewrite *rewrite);
