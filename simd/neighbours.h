/* How a region's version makes its stencil loads: those at the cell's own column plus a constant.
 */
#pragma once

#include "simd/lanes.h"

/* Where a vector is as long as a cache line, a load of `u[y, x + 1]` always spans two lines, which
 * is slow. It is also the vector at `u[y, x]` with a short fringe shifted in. All that is then read
 * lies between elements that the kernel reads. */
typedef struct Shift {
    int by;     /* lanes, to the higher indices if positive; 0 for a load that is made plainly */
    int fringe; /* the elements to read beyond that end of the vector: a power of two */
} Shift;

typedef struct Neighbours {
    Shift *shifts; /* by node id */
    bool *
        leads; /* by node id: of the loads that go through one array, it comes to each line first */
} Neighbours;

/* `line_lanes` is the lane count if the unit's vectors fill a cache line, and otherwise 0. */
Neighbours find_neighbours(Arena *arena, const Lanes *region, int line_lanes);
