/* Decides how a rank gets at what a kernel reads, and on which axes its domain may be cut, or
 * refuses the kernel. The answer follows from shapes and footprints alone, so every rank comes to
 * the same one. */
#pragma once

#include "backends/mpi/cluster.h"

typedef enum Transfer {
    TRANSFER_NONE,   /* every rank has it */
    TRANSFER_UNREAD, /* the kernel never loads it */
    TRANSFER_BOX,    /* a rank fetches the footprint of its cells */
    TRANSFER_TABLE,  /* every rank gets a replica, unless the cuts divide it too */
    TRANSFER_SAMPLES /* the owners of a few elements tell everyone */
} Transfer;

typedef struct Input {
    Transfer transfer;
    unsigned follows; /* see footprint_follows() */
    bool is_large;    /* no rank may fetch all that the step reads of it */
} Input;

typedef struct Transfers {
    Input *inputs;      /* by slot */
    unsigned may_cut;   /* a bit for each axis of the domain that the kernel itself lets be cut */
    unsigned can_cut;   /* and for those of them that divide every large input */
    bool is_replicated; /* each rank runs the whole domain, which is small */
    bool samples;
    bool has_open_loop; /* a made-up value might keep it running */
} Transfers;

/* `is_split` is by slot. The result is in the cluster's arena. */
Transfers transfers_of(Cluster *cluster, const Step *step, const bool *is_split);
/* How an input comes once the domain has these cuts. */
Transfer transfer_with_cuts(const Input *input, unsigned cuts);
/* Whether each rank's cells must come after the rank's before it. */
bool needs_cell_order(const Cluster *cluster, const Function *kernel);
bool has_float_total(const Function *kernel);

/* Throws if the run's plan may come to a kernel that is refused, as far as shapes are known now. */
void transfers_check_plan(void *cluster);
