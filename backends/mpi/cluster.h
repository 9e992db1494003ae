/* What all parts of the MPI backend work with. */
#pragma once

#include "backends/mpi/ranks.h"
#include "graph/points.h"
#include "runtime/run.h"

typedef struct Cluster {
    Backend backend;
    Ranked ranked;
    Ranks ranks;
    lk_run *run;
    lk_mpi_options options;
    /* Ranks on one machine copy their own messages, and so gain nothing by working meanwhile. */
    bool overlaps;
    Backend *local;       /* runs this rank's parts */
    Backend *interpreter; /* runs the kernels that sample */

    Arena arena;                /* emptied for each superstep or other step */
    LIST(OwnedArray *) scratch; /* memory that is released then */
    Arena lasting;
    LIST(struct KernelReads *) kernels;
    LIST(MPI_Request) requests; /* of the exchange under way */
    struct Shard *aside;        /* that no value has; or null */

    Graph *graph; /* that is being run */
    KnownPoints points;
    char *stand_ins; /* see cluster_stand_ins() */
    int64_t stand_in_bytes;
    Result *results;
    int result_count;
    lk_mpi_rows item_rows;
    int64_t held_bytes;
    lk_report report; /* what the local backend has said so far */
    char schedule[1024];
} Cluster;

static inline const Services *services_of(const Cluster *cluster) {
    return cluster->run->services;
}

/* Memory from the engine's store, which counts towards the run's peak until it is released. */
OwnedArray *cluster_allocate(Cluster *cluster, int64_t bytes);
void cluster_release(Cluster *cluster, OwnedArray *memory);

/* Memory that lasts until cluster_tidy(), which also empties the arena. */
char *cluster_scratch(Cluster *cluster, int64_t bytes);
void cluster_tidy(Cluster *cluster);
/* Addresses for arrays of which only a few pages will be touched. They last until a call asks for
 * more, or for none. */
char *cluster_stand_ins(Cluster *cluster, int64_t bytes);
