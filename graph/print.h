/* A graph as text. */
#pragma once

#include "base/text.h"
#include "graph/graph.h"

/* A loop's rounds are printed once or twice, and then counted. */
void print_graph(Text *text, const Graph *graph);
