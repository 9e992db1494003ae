/* Walks a plan with shapes in place of arrays, to find its faults before anything runs.
 *
 * What a kernel computes is unknown here. Where a branch or a long loop leaves the way in doubt,
 * the walker takes every way and keeps only what they agree on. So a preview is quick for any plan,
 * and it reports no fault that the run might not reach. */
#pragma once

#include "plan/execution.h"

typedef struct Preview {
    lk_view *results;    /* an extent that depends on the data is -1 */
    double cells;        /* about how many the kernels will compute, or -1 */
    int64_t least_bytes; /* of computed arrays that are alive at one time */
} Preview;

/* Sees kernel steps that the run may reach. Their bindings may have unknown extents. */
typedef void StepVisitor(void *context, const Step *step);

/* Throws the first shape error that the run is sure to meet. The arguments need no data, and
 * `visit` may be null. */
Preview preview_plan(Arena *arena, const Function *plan, const Argument *arguments,
                     StepVisitor *visit, void *context);
