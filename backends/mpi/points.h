/* A superstep's patches and probes, such as sources and receivers.
 *
 * Neither depends on the members' values for its places. So every rank lists their points first,
 * and visits those in its cells as soon as a member has made them. What the probes have read is
 * shared once, at the end. */
#pragma once

#include "backends/mpi/sample.h"
#include "backends/mpi/superstep.h"

/* The points of one step in one output of a member. */
typedef struct PointSet {
    const Step *step;
    int slot, axis; /* the member's, and the output's axis that the points are sorted by */
    LIST(struct Point) points;
} PointSet;

/* A member's context, for its Part. */
typedef struct MemberState {
    Partials partials; /* first, for partials_take() */
    LIST(PointSet) sets;
} MemberState;

typedef struct Probes {
    LIST(struct Probe *) probes;
    Scalar *values; /* of all their samples */
    int count;
} Probes;

/* Collective. Fills in the members' sets. */
Probes points_find(Cluster *cluster, const Superstep *superstep, MemberState *members);
/* For Part.finish. */
bool points_apply(void *member, int slot, const Window *window, const Box *made, const Box *owned);
/* Collective. Gives the probes' outputs their values. */
void probes_finish(Cluster *cluster, const Superstep *superstep, const Probes *probes);
