/* A sweep is a piece of a group that needs one exchange of halos, and is the unit of work here.
 *
 * A rank's rows are cut into three bands. The interior needs nothing from other ranks, and runs
 * while the halos travel. The band at each end then runs from a copy of its rows joined to the
 * halo. Within a band each step computes as many rows as the later steps read, so nothing more is
 * exchanged until the sweep ends, and the local backend is free to tile it in time.
 *
 * Each cut between bands repeats rows. So on one machine, where nothing is gained while halos
 * travel, they land in margins round the shares, and all the rows are one band. */
#pragma once

#include "backends/mpi/approach.h"
#include "backends/mpi/exchange.h"

typedef struct Stage {
    const Step *step;
    Approach approach;
    const int64_t *starts; /* of the domain; null if every rank runs all of it */
} Stage;

typedef struct Sweep {
    LIST(Stage) stages;
    int first;        /* the index of its first step in the batch */
    int64_t depth;    /* the most rows by which its reads can stray from the cell, in all */
    bool wraps;       /* some of them go round the ends */
    bool exchanges;   /* some rank may need rows of another's */
    bool in_one_pass; /* what passes between its steps is to have no storage */
} Sweep;

/* Takes as many of a group's steps from `first` up to `end` as one halo serves, and at least one.
 * Throws, on every rank, if that one cannot be split. */
Sweep sweep_plan(Cluster *cluster, const Step *steps, int first, int end);

/* The rows of room to leave round an output of this extent, for a next sweep that is like it. */
int64_t sweep_margin(const Cluster *cluster, const Sweep *sweep, int64_t extent);

/* Whether one of the sweep's steps writes the value. */
static inline bool sweep_makes(const Sweep *sweep, const Value *value) {
    return value->first_step >= sweep->first;
}

/* Whether the value is needed after the sweep. */
static inline bool sweep_keeps(const Sweep *sweep, const Value *value) {
    return value->holders > 0 || value->last_step >= sweep->first + sweep->stages.count;
}

/* The rows of an input that a stage reads for these rows of its domain. */
Rows stage_reads(const Stage *stage, int slot, Rows rows);
