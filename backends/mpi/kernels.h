/* Runs kernel steps on the ranks, a sweep at a time. See backends/mpi/sweep.h. */
#pragma once

#include "backends/mpi/cluster.h"

/* Collective. Runs one sweep from the batch's step `first`, and returns how many steps it took. */
int kernels_run(Cluster *cluster, const Group *group, int first);
