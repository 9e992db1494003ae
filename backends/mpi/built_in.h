/* The steps that are not kernels, on split arrays. Each is collective. */
#pragma once

#include "backends/mpi/cluster.h"

/* `index` is the step's in its graph. */
void built_in_run(Cluster *cluster, const Step *step, int index);

/* Gives every rank one element of a value, or all of them. */
void built_in_read(Cluster *cluster, const Value *value, int64_t first, int64_t count, void *into);
