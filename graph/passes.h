/* The passes that rewrite a graph before a backend gets it. None changes a bit of any result, and a
 * graph fails after them if and only if it failed before. Which step and cell failed first is found
 * by running the plan again without them. */
#pragma once

#include "graph/derived.h"
#include "graph/graph.h"
#include "graph/target.h"

/* Runs the passes on linked steps, and finds the groups. */
void optimise_graph(Graph *graph, GraphTarget target, DerivedKernels *kernels);
