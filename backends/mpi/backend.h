/* The MPI backend. Every rank walks the same plan with the same scalars, and so is handed the same
 * batches. This runs each rank's part of them, and moves elements between the ranks. */
#pragma once

#include "backends/mpi/cluster.h"

/* Fills in the cluster's table of calls, and makes its local backends. Throws. */
void backend_open(Cluster *cluster);
void backend_close(Cluster *cluster);
