/* Brings rows of an array to the ranks that want them. Halos, tables, slices and changes of split
 * are all this one exchange. */
#pragma once

#include "backends/mpi/cluster.h"

/* How an array lies over the ranks. */
typedef struct Spread {
    lk_view whole; /* with data if this rank has all of it */
    /* Rank r owns the rows from starts[r] up to starts[r + 1]. Null if every rank has all. */
    const int64_t *starts;
    char *own;      /* this rank's rows */
    int64_t margin; /* rows of room before and after those */
} Spread;

/* Each rank lists wants of the same arrays in the same order, with rows of its own choosing. They
 * may be none, and may pass an end of the array, but are no more than it has. */
typedef struct Want {
    Spread from;
    Rows rows;
    char *into;
} Want;

typedef struct Exchange {
    MPI_Request *requests;
    int count;
} Exchange;

/* Nothing may throw between these two. */
Exchange exchange_start(Cluster *cluster, const Want *wants, int count);
void exchange_finish(Cluster *cluster, Exchange exchange);
/* Both, for one want. */
void exchange_now(Cluster *cluster, Want want);

static inline int64_t rows_count(Rows rows) {
    return rows.end > rows.first ? rows.end - rows.first : 0;
}

Rows rows_shared(Rows a, Rows b);
bool rows_contain(Rows outer, Rows inner);

int64_t row_bytes(const lk_view *array);
/* The rows that a rank has, of an array or a domain of this extent. */
Rows rows_of_rank(const int64_t *starts, int64_t extent, int rank);
/* The rank that owns a row. */
int rank_of_row(const int64_t *starts, int ranks, int64_t row);
/* In the cluster's arena. */
int64_t *even_starts(Cluster *cluster, int64_t extent);
bool same_starts(const Cluster *cluster, const int64_t *a, const int64_t *b);
/* Where these rows already lie on this rank, or null. */
char *spread_rows(const Cluster *cluster, const Spread *spread, Rows rows);
/* Where they would lie with the help of the margins, or null if those are too narrow. */
char *spread_room(const Cluster *cluster, const Spread *spread, Rows rows);
