/* What one rank holds of an array: its own box, or all of a small one. A shard is the storage of
 * the MPI backend's values, and is also how split arguments and results pass through the runtime.
 */
#pragma once

#include "backends/mpi/exchange.h"

typedef struct Shard {
    OwnedArray owned; /* with the whole array's shape, and with data only if it is not split */
    Distribution array;
    OwnedArray *memory;  /* of the array's `data`; null if it is the caller's */
    OwnedArray *replica; /* of a split array, once a kernel has needed it as a table */
    bool is_lent;        /* to an execution, as an argument */
    Box boxes[];
} Shard;

/* A shard in C order, with no memory yet and no margins. */
Shard *shard_new(Cluster *cluster, Type type, const Split *split);
/* Null for an array that is not a shard. */
Shard *shard_of_owned(OwnedArray *owned);
void shard_forget_replica(Shard *shard);
/* It may be null. */
void shard_release(Cluster *cluster, Shard *shard);
/* This rank's rows of an array that is split as the caller's are, and where they lie. */
lk_view own_rows(Cluster *cluster, const Distribution *array, lk_mpi_rows *rows);

/* These are about values that have been computed, or were given. */
Distribution value_distribution(const Value *value);
bool value_is_split(const Value *value);
/* Collective. Has every rank keep a replica of it. */
void value_replicate(Cluster *cluster, const Value *value);
/* Collective. Splits it in another way. */
void value_redistribute(Cluster *cluster, Value *value, const Split *split);
/* Collective. Its elements as the caller takes them: in C order, and whole or split by rows. They
 * last until the next call, or the end of the execution. */
Shard *value_in_rows(Cluster *cluster, const Value *value);

bool value_is_small(const Cluster *cluster, const Value *value);
/* How to split a value that has nothing to follow. */
Split usual_split(Cluster *cluster, const Value *value);
/* Makes a value like an argument, whole or in even shares of rows, that is yet to be filled. */
Distribution value_give_rows(Cluster *cluster, Value *value);
/* Gives an output its storage, with room for `computed` too unless that is null. */
Distribution value_allocate(Cluster *cluster, Value *value, const Split *split,
                            const Box *computed);
/* The same, starting with the elements of `from`, whose memory it takes if `may_take` is set. */
Distribution value_allocate_from(Cluster *cluster, Value *value, const Split *split,
                                 const Value *from, bool may_take);
void value_drop(Cluster *cluster, Value *value);
/* Whether the step is the last to use its input, and uses it once. */
bool step_consumes(const Step *step, int index, int slot);
/* Whether a collector may take over the memory of the array that it starts from. */
bool step_updates_in_place(const Step *step, int index, const Array *collector);
/* Drops those of its values that are needed no longer. */
void values_drop_dead(Cluster *cluster, const Step *step, int index);
