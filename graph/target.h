/* What the passes know of the backend, and of the run's options. */
#pragma once

#include <stdbool.h>

#include "lockstep.h"

enum { GRAPH_PASSES = LK_SPECIALISE | LK_UNROLL | LK_INVERT | LK_INLINE | LK_LAYOUT };

typedef struct GraphTarget {
    unsigned allowed;   /* lk_optimisations */
    unsigned forced;    /* to use wherever they are legal. With any, each pass is verified */
    int lanes;          /* 32-bit lanes in a vector */
    int most_arrays;    /* of one step */
    bool shares_memory; /* with the caller, so that any part of an argument can be read in place */
    bool keeps_order;   /* no step may pass another */
} GraphTarget;

/* For a backend that can take these passes. */
GraphTarget graph_target(const lk_run_options *options, unsigned passes);
