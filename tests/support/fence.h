/* Arrays that touch an inaccessible page, so that a stray access faults. Sanitizers cannot see
 * into generated code. */
#pragma once

#include "base/error.h"
#include "lockstep.h"

typedef enum Fence { NO_FENCE, FENCE_BEFORE, FENCE_AFTER } Fence;

/* A read-only copy of the array. */
lk_view fenced_input(Error *error, const lk_view *array, Fence fence);
/* Room for an array of this type and shape, filled with rubbish. */
lk_view fenced_output(Error *error, const lk_view *like, Fence fence);
void fenced_free(const lk_view *array);
