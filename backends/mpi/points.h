/* A superstep's patches and probes: see graph/points.h. Every rank lists all their points, and
 * visits those in its own cells. What the probes have read is shared once, at the end. */
#pragma once

#include "backends/mpi/collect.h"
#include "backends/mpi/superstep.h"

/* A member's context, for its Part. */
typedef struct MemberState {
    Partials partials; /* first, for partials_take() */
    PointSets sets;
} MemberState;

/* Collective. Fills in the members' sets, and returns them by step, from the piece's first. */
PointSets *points_find(Cluster *cluster, const Piece *piece, MemberState *members);
/* For Part.finish. */
bool points_apply(void *member, int slot, const Window *window, const Box *made, const Box *owned);
/* Collective. Gives the probes' outputs their values. */
void probes_finish(Cluster *cluster, const Superstep *superstep, const PointSets *sets);
