/* Decides how a rank gets at what a kernel reads, or refuses the kernel. The answer follows from
 * shapes and footprints alone, so every rank comes to the same one. */
#pragma once

#include "backends/mpi/cluster.h"

typedef enum Supply {
    SUPPLY_NONE,    /* the kernel never loads it */
    SUPPLY_WHOLE,   /* every rank has it */
    SUPPLY_HALO,    /* its own rows, and those nearby */
    SUPPLY_TABLE,   /* every rank gets a copy */
    SUPPLY_SAMPLED, /* the owners of a few elements tell everyone */
} Supply;

typedef struct Input {
    Supply supply;
    Reach reach; /* along axis 0, with the rows that `clamp` or `mirror` may turn to */
} Input;

typedef struct Approach {
    Input *inputs;   /* by slot */
    bool everywhere; /* each rank runs the whole domain, which is small */
    bool samples;
    bool has_open_loop; /* a made-up value might keep it running */
} Approach;

/* `is_whole` says, by slot, which inputs every rank has. The result is in the cluster's arena. */
Approach approach_kernel(Cluster *cluster, const Binding *binding, const bool *is_whole);

/* Throws if the run's plan may come to a kernel that is refused, as far as shapes are known now. */
void approach_check_plan(void *cluster);
