/* Runs a kernel of few cells that reads split arrays at listed places, as receivers do.
 *
 * Every rank interprets all the cells, and notes the elements that they read. The rank that owns
 * each then tells the others, and the cells run again. So a cell may read from several ranks. */
#pragma once

#include "backends/mpi/band.h"
#include "backends/mpi/collect.h"

/* Collective. Returns the band that ran with every element known. */
Band sample_run(Cluster *cluster, const Sweep *sweep, Harvest *harvest);
