/* How the elements of an array, or the cells of a domain, are divided among the ranks. */
#pragma once

#include "backends/mpi/cluster.h"

typedef struct Split {
    int rank; /* the number of axes */
    int64_t extent[MAX_RANK];
    /* By MPI rank. They do not overlap, and cover the whole. Null if every rank has all of it. */
    const Box *boxes;
} Split;

Split split_none(int rank, const int64_t *extent);
/* Rank r has the indices of axis 0 from starts[r] up to starts[r + 1]. */
Split split_by_rows(Cluster *cluster, int rank, const int64_t *extent, const int64_t *starts);
Split split_by_even_rows(Cluster *cluster, int rank, const int64_t *extent);
/* Into boxes of one size and a small surface, cutting only the axes whose bits are set. */
Split split_evenly(Cluster *cluster, int rank, const int64_t *extent, unsigned axes);
/* All axes but a short last one, whose rows must stay whole: see SHORT_ROW. */
unsigned axes_that_may_be_cut(int rank, const int64_t *extent);

Box split_box(const Split *split, int owner);
/* A bit for each axis on which some rank has only a part. */
unsigned split_cuts(const Cluster *cluster, const Split *split);
/* The `starts` of a split into rows in rank order, or else null. */
int64_t *split_starts(Cluster *cluster, const Split *split);
bool splits_are_equal(const Cluster *cluster, const Split *a, const Split *b);
/* How deep a halo may be on a cut axis, for the sake of running more steps on one exchange. */
int64_t split_deepest_halo(const Cluster *cluster, const Split *split, int axis);
