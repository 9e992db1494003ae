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
    bool coarsens;      /* a group may end with a member on a grid of half the size */
    bool sums_by_cell;  /* see Emits.is_by_cell */
    bool has_whole_arrays; /* so that a cell may be made to read any element */
    bool keeps_types;      /* no sum may be worked out in 64 bits unless the plan has it so */
    bool is_turned;        /* arguments have their axes reversed, and so are not in C order */
    bool keeps_order;      /* no step may pass another */
} GraphTarget;

/* For a backend that can take these passes. */
GraphTarget graph_target(const lk_run_options *options, unsigned passes);
