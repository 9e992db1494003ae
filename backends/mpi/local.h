/* Has a backend of this rank run some parts of steps, as an execution of their own. */
#pragma once

#include "backends/mpi/cluster.h"

typedef struct LocalWork {
    Backend *backend;
    StepList steps;
    LIST(Result) results; /* each with a value, and an output unless it is a list */
} LocalWork;

/* A stand-in for a value, with only these rows. `host` is null for one that the work computes. */
Value *local_value(Cluster *cluster, const Value *value, Rows rows, const void *host);
/* Adds a step, whose values are stand-ins. The part is copied, and is null for the whole step. */
void local_add_step(Cluster *cluster, LocalWork *work, const Step *step, Value **values,
                    const Part *part);
/* Has a stand-in delivered into `memory`, or if that is null as the result's `kept`. */
void local_add_result(Cluster *cluster, LocalWork *work, Value *value, char *memory);

/* How many of a group's steps, at least one, the local backend would run in one pass over memory.
 */
int local_steps_in_one_pass(Cluster *cluster, const Group *group);

/* Never throws. The results' `kept` are released with the cluster's scratch. */
lk_status local_run(Cluster *cluster, LocalWork *work);
