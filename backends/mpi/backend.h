/* The MPI backend. Every rank walks the same plan with the same scalars, and so is handed the same
 * batches. This runs each rank's part of them, and moves rows between the ranks. */
#pragma once

#include "backends/mpi/share.h"

/* Fills in the cluster's table of calls, and makes its local backends. Throws. */
void backend_open(Cluster *cluster);
void backend_close(Cluster *cluster);

/* This rank's rows of an array, and where they lie. */
lk_view spread_share(const Cluster *cluster, const Spread *spread, lk_mpi_rows *rows);
