/* Turns a superstep into work for the local backend.
 *
 * A rank's box is cut into bands. The interior needs nothing from other ranks, and runs while the
 * halos travel. The band on each side then runs from a copy of its inputs joined to the halo.
 *
 * Each cut between bands repeats cells. So on one machine, where nothing is gained while halos
 * travel, they land in margins round the shards, and the whole box is one band. */
#pragma once

#include "backends/mpi/local.h"
#include "backends/mpi/points.h"

/* The cells that a member computes for the sake of these. */
Box member_cells(const Superstep *superstep, const Member *member, const Box *owned);

/* Collective. The outputs that are kept must have their storage. Returns this rank's status. */
lk_status bands_run(Cluster *cluster, const Superstep *superstep, MemberState *members);
