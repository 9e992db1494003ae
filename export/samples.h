/* Arguments that stand for those which a plan's callers will give. */
#pragma once

#include "plan/execution.h"

typedef LIST(Argument *) SampleList;

/* Each has the user's `own` arguments where they are `given`; both may be null. Arrays have shapes
 * and no data. Some samples may not suit the plan. Throws. */
SampleList sample_arguments(Arena *arena, const Function *plan, const Argument *own,
                            const bool *given);

/* More, for a plan that seems to take a batch of small grids, or cells of a few components. */
SampleList sample_small_extents(Arena *arena, const Function *plan);
