/* Has a backend of this rank run some parts of steps, as an execution of their own. */
#pragma once

#include "backends/mpi/collect.h"

typedef struct LocalWork {
    Backend *backend;
    StepList steps;
    LIST(Result) results; /* its lists */
} LocalWork;

/* A stand-in for a value, with only a box of it. That lies at `data`, with `room` round it. Both
 * are null for one that the work computes and then forgets. */
Value *local_value(Cluster *cluster, const Value *value, const Box *box, const Box *room,
                   const void *data);
/* For all of it, if this rank has that, and otherwise for none of its elements. */
Value *local_replica(Cluster *cluster, const Value *value);
Value *local_nothing(Cluster *cluster, const Value *value);
/* Adds a step, whose values are stand-ins, or null for its collectors. The part is copied. */
void local_add_step(Cluster *cluster, LocalWork *work, const Step *step, Value **values,
                    const Part *part);
/* Runs all of a step on replicas of its inputs, apart from those that have a stand-in, by slot. Its
 * outputs have their storage. It throws only if memory runs out. */
lk_status local_run_whole(Backend *backend, Partials *partials, Value *const *stand_ins, Part part);
/* Hands over the lists that the work's last step has made. */
void local_take_lists(const LocalWork *work, Partials *partials);

/* How many of a group's steps, at least one, the local backend would run in one pass over memory.
 */
int local_steps_in_one_pass(Cluster *cluster, const Group *group);

/* Never throws. The lists are released with the cluster's scratch. */
lk_status local_run(Cluster *cluster, LocalWork *work);
