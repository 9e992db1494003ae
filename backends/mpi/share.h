/* What one rank holds of an array: its own rows, or all of a small one. A share is the storage of
 * the MPI backend's values, and is also how split arguments and results pass through the runtime.
 */
#pragma once

#include "backends/mpi/exchange.h"

typedef struct Share {
    OwnedArray owned; /* with the whole array's shape, and with data only if it is not split */
    char *own;
    int64_t margin;     /* as in a Spread */
    OwnedArray *memory; /* that `own` lies in; null if it is the caller's */
    OwnedArray *copy;   /* all of a split array, once a kernel has needed it as a table */
    bool is_split;
    bool is_lent; /* to an execution, as an argument */
    int64_t starts[];
} Share;

/* A share with no memory yet. `starts` is as in a Spread, and is copied. */
Share *share_new(Cluster *cluster, lk_view shape, const int64_t *starts);
/* Null for an array that is not a share. */
Share *share_of_owned(OwnedArray *owned);
Share *share_of(const Value *value);
Spread share_spread(const Share *share);
void share_forget_copy(Share *share);

/* These are about values that have been computed, or were given. */
Spread value_spread(const Value *value);
bool value_is_small(const Cluster *cluster, const Value *value);
/* Gives an output its storage, and returns this rank's rows of it. */
char *value_allocate(Cluster *cluster, Value *value, const int64_t *starts);
/* The same for a split one, with room for halos of this many rows. */
char *value_allocate_with_margin(Cluster *cluster, Value *value, const int64_t *starts,
                                 int64_t margin);
/* The same with no margin, starting with the elements of `from`, whose memory it takes if
 * `may_take` is set. */
char *value_allocate_from(Cluster *cluster, Value *value, const int64_t *starts, const Value *from,
                          bool may_take);
void value_drop(Cluster *cluster, Value *value);
/* Has every rank keep a copy of a split value, as its spread's `whole`. */
void value_gather(Cluster *cluster, const Value *value);
/* Makes a new value one that is not split. */
void value_unsplit(Cluster *cluster, Value *value);
/* Whether the step is the last to use its input, and uses it once. */
bool step_consumes(const Step *step, int index, int slot);
/* Drops those of its values that are needed no longer. */
void values_drop_dead(Cluster *cluster, const Step *step, int index);
