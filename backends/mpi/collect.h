/* Puts together what the ranks' parts of a step collected, in the order that one process would.
 *
 * Whatever went to an array becomes a list of records in cell order. Each goes to the rank that
 * owns its element, and ranks hold the domain in order, so they arrive in cell order too. */
#pragma once

#include "backends/mpi/shard.h"
#include "ir/sink.h"

typedef struct Collected {
    Partial total;
    ExactSum exact;
    Records records;  /* in scratch memory */
    OwnedArray *list; /* what this rank's cells put in one, if they ran */
} Collected;

/* What this rank's cells of a step have collected. */
typedef struct Partials {
    Cluster *cluster;
    const Step *step;
    Collected *slots;
} Partials;

/* The nearest index to this one at which an axis of the domain may be cut without changing a float
 * sum. */
int64_t nearest_cut(const Binding *binding, int axis, int64_t index);

Partials partials_new(Cluster *cluster, const Step *step);
/* For Part.take_sinks. */
void partials_take(void *partials, const Step *part, const Sink *sinks, int count);

/* These are collective, and give collectors their values. With `is_replicated` each rank has run
 * all of the steps. The scalars of any number of steps take one reduction. */
void combine_scalars(Cluster *cluster, Partials *const *steps, int count, bool is_replicated);
/* Arrays and lists. `index` is the step's in its graph. */
void combine_arrays(Partials *partials, int index, bool is_replicated);

/* The index of an element that is given in C order, as a box. */
Box element_box(const Value *value, int64_t element);
