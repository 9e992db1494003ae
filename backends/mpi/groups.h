/* Runs a group on the ranks, a superstep at a time. See backends/mpi/superstep.h. */
#pragma once

#include "backends/mpi/cluster.h"

/* Collective. */
void group_run(Cluster *cluster, const Group *group);
