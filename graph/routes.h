/* Where a kernel's emits go, if the cell's own indices say. */
#pragma once

#include "graph/binding.h"
#include "ir/range.h"

enum { MOST_SITES = 27 };

/* One index of an emit: `times` the cell's on an axis, plus an offset that all cells share, and
 * that over `over`, rounded down. At most one of the two scales it. */
typedef struct Route {
    int along, times, over;
    Affine offset;
    bool wraps;
} Route;

typedef struct EmitSite {
    const Node *emit;
    Route routes[MAX_RANK];
} EmitSite;

/* Several sites differ only in their offsets' constants. They are in the order in which they reach
 * an element: by the cells that emit, and then as the kernel has them. */
typedef struct Sites {
    EmitSite items[MOST_SITES];
    int count;
} Sites;

/* Null if the kernel, which has one collector and no emit in a loop, has no such routes. */
const Sites *find_sites(Arena *arena, const Function *kernel);

/* Whether every cell's index is inside an axis of this extent. If it wraps, no two are the same. */
bool route_fits(Arena *arena, const Binding *binding, const Route *route, int64_t extent);
