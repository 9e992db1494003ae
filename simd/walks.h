/* How the accesses in the loops of a kernel that works along lines move from round to round: a
 * sweep, or one that keeps or sets a whole line in each cell. Where each lane goes along a row of
 * its own, a few rounds are loaded together and transposed, and likewise stored. Where the lanes go
 * down the rows side by side, no hardware prefetcher follows them. */
#pragma once

#include "simd/lanes.h"

typedef enum WalkKind {
    WALK_NONE,
    WALK_ALONG, /* the last axis, in a loop that can be unrolled */
    WALK_STILL, /* a gather that is the same in every round of such a loop */
    WALK_DOWN   /* another axis */
} WalkKind;

typedef struct Walk {
    WalkKind kind;
    const Node *loop;
    int axis, direction; /* in which it moves: 1 or -1 */
    int next_row; /* if the loop is over a piece of a row: which way the loop round that moves it */
    bool leads;   /* it is the first to come to its elements, and so prefetches */
} Walk;

/* By node id, for an interior version. Null for any other kernel. */
Walk *find_walks(Arena *arena, const Lanes *lanes, bool may_transpose);
