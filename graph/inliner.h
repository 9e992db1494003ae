/* Merges steps as they are added to a list, for the passes `ghosts` and `inline`.
 *
 * A consumer that reads its producer at other cells than its own gets a copy of the producer for
 * each such read. That is done where those reads are at the edges, as a boundary condition's are.
 * On any two domains, it is also done where that repeats no arithmetic: the consumer reads each
 * element once, or the producer is a slice, or sets only ghost cells. The producer is then
 * *forwarded*, and has no cells of its own. */
#pragma once

#include "graph/pass.h"

enum { FURTHEST_BACK = 8 }; /* steps */

typedef struct Inliner {
    Optimiser *optimiser;
    StepList steps;    /* so far */
    int index;         /* of the last of the old steps that those stand for */
    bool takes_ghosts; /* and forwards nothing else */
} Inliner;

bool feeds(const Step *earlier, const Step *step);
bool have_one_domain(const Step *first, const Step *second);

/* Each returns whether it could. The first merges the last step into the one at `at`, and the
 * second forwards one of its producers. */
bool try_merge(Inliner *inliner, int at);
bool forward_into_last(Inliner *inliner);
