/* The passes that rewrite a graph before a backend gets it. None changes a bit of any result, and a
 * graph fails after them if and only if it failed before. Which step and cell failed first is found
 * by running the plan again without them. */
#pragma once

#include "graph/derived.h"
#include "graph/graph.h"

enum { GRAPH_PASSES = LK_SPECIALISE | LK_UNROLL | LK_INVERT | LK_INLINE | LK_LAYOUT };

/* What the passes know of the backend, and of the run's options. */
typedef struct GraphTarget {
    unsigned allowed; /* lk_optimisations */
    unsigned forced;  /* to use wherever they are legal. With any, each pass is verified */
    int lanes;        /* 32-bit lanes in a vector */
    int most_arrays;  /* of one step */
    bool keeps_order; /* no step may pass another */
} GraphTarget;

/* For a backend that can take these passes. */
GraphTarget graph_target(const lk_run_options *options, unsigned passes);

/* Runs the passes on linked steps, and finds the groups. */
void optimise_graph(Graph *graph, GraphTarget target, DerivedKernels *kernels);
