/* Goes through a plan with shapes in place of arrays, to find its faults before anything runs.
 *
 * What a kernel computes is unknown here. Where a branch or a long loop leaves the way in doubt,
 * the rehearsal takes every way and keeps only what they agree on, so it is quick for any plan, and
 * it reports no fault that the run might not reach. */
#pragma once

#include "plan/walk.h"

typedef struct Rehearsal {
    lk_view *results;    /* an extent that depends on the data is -1 */
    double cells;        /* about how many the kernels will compute, or -1 */
    int64_t least_bytes; /* of computed arrays that are alive at one time */
} Rehearsal;

/* Throws the first shape error that the run is sure to meet. The arguments need no data. */
Rehearsal rehearse(Arena *arena, const Function *plan, const Argument *arguments);

/* The same, with a visit to each kernel call that the run may reach, in its best variant. */
typedef void KernelVisitor(void *context, const Function *kernel, Facts facts);
Rehearsal rehearse_kernels(Arena *arena, const Function *plan, const Argument *arguments,
                           KernelVisitor *visit, void *context);
