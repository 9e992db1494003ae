/* A plan's loops, its calls of plans and its statements that work on arrays, as the source has
 * them. A checkpoint says where a run is, and what it holds, in these terms alone, because they
 * outlast any change to the compiler. */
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
    int offset;               /* of a statement's keyword or `=`, or of the called plan's name */
    const Declared *declared; /* the latest in scope */
    ArrayList needed;         /* for the run to go on from here. See ir/liveness.h. */

    /* A run resumes inside a call by going through its statement again, apart from the arguments.
     * These are the ids at which the nodes of each begin, and the arrays named in between. */
    int statement_start, arguments_start;
    ArrayList named_before;
} Site;

static inline bool site_needs(const Site *site, const Array *array) {
    FOR_EACH (needed, site->needed)
        if (*needed == array)
            return true;
    return false;
}
