/* Runs a graph several times (see Graph.repetition), by issuing its dispatches again. On a small
 * grid, choosing and setting up a dispatch takes the host longer than the GPU takes to run it. */
#pragma once

#include "backends/webgpu/launcher.h"

/* Comes before the graph's steps. Until they end, the stock must keep its idle buffers. */
void repeat_begin(Launcher *launcher, const Graph *graph);
/* Comes after them, and sets Graph.times. */
void repeat_end(Launcher *launcher, Graph *graph);
