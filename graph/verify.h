/* Checks that a graph is well formed. */
#pragma once

#include "graph/graph.h"

/* Throws an internal error that names the fault, its step, and the `pass` that ran last. */
void verify_graph(const Graph *graph, const char *pass);
