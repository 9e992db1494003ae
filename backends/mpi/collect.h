/* Puts together what the ranks' parts of a step collected, in the order that one process would.
 *
 * Whatever went to an array becomes a list of records in cell order. Each goes to the rank that
 * owns its element, and ranks hold the domain in order, so they arrive in cell order too. */
#pragma once

#include "backends/mpi/cluster.h"
#include "ir/sink.h"

typedef struct Collected {
    Partial total;
    ExactSum exact;
    LIST(Record) records;
    OwnedArray *list; /* what this rank's cells put in one, if they ran */
} Collected;

typedef struct Harvest {
    Cluster *cluster;
    const Step *step;
    Collected *slots;
} Harvest;

/* The nearest row to this one at which the domain may be cut without changing a float sum. */
int64_t nearest_cut(const Binding *binding, int64_t row);

Harvest harvest_new(Cluster *cluster, const Step *step);
/* For Part.take_sinks. */
void harvest_take(void *harvest, const Step *part, const Sink *sinks, int count);
/* Collective. Gives the collectors their values. `index` is the step's in its batch, and with
 * `everywhere` each rank has run all of it. */
void harvest_finish(Harvest *harvest, int index, bool everywhere);
