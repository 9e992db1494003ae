/* The second half of the `pull` pass: a kernel over a collector's elements, each of which takes
 * what cells push to it (see graph/pushes.h), in the order of those cells. */
#pragma once

#include "graph/derived.h"

enum { MOST_PULLED_COMPONENTS = 64 };

/* The facts. For each of the collector's axes there is its extent, and its excess over that of each
 * of the cell's, or else FAR. With IS_ALONE the kernel does the first half's work too. */
enum { UNROLLED, SLOT, IS_ALONE, EXTENTS, EXCESSES = EXTENTS + MAX_RANK, FAR = INT8_MAX };

/* Its inputs are the values that the first half keeps, its flags if it has any, and what the
 * collector starts from if that is needed; or with IS_ALONE, the old kernel's. */
Deriver pulling_kernel;
