/* A plan's loops and its calls of plans, as the source has them. A checkpoint says where a run is,
 * and what it holds, in these terms alone, because they outlast any change to the compiler. */
#pragma once

#include "ir/ir.h"

/* An array's fill values are by axis; then those for the high ends, where these differ; and then
 * the same again for the imaginary parts. */
enum { HIGH_FILLS = 8, IMAGINARY_FILLS = 16, FILL_COUNT = 32 };

/* A parameter, extent, `let`, `var` or loop counter of a plan. */
typedef struct Declared {
    const char *name;
    int offset;   /* of the name, in the source */
    Node *scalar; /* its value, or its variable */
    Array *array;
    Node *fill[FILL_COUNT];
    const struct Declared *earlier; /* that is still in scope, even if a later one hides it */
} Declared;

typedef struct Site {
    int offset;               /* of `for` or `while`, or of the name of the plan that is called */
    const Declared *declared; /* the latest in scope */
    /* By array id, those that the run needs to go on from here. See ir/liveness.h. */
    const uint64_t *needed;

    /* A run resumes inside a call by going through its statement again, apart from the arguments.
     * These are the ids at which the nodes of each begin, and the arrays named in between. */
    int statement_start, arguments_start;
    ArrayList named_before;
} Site;

static inline bool site_needs(const Site *site, const Array *array) {
    return site->needed[array->id / 64] >> array->id % 64 & 1;
}
