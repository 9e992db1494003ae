/* The callbacks through which a profile watches the CPU backend. */
#pragma once

#include "graph/graph.h"
#include "ir/launch.h"

/* Gives a worker's counts for a kernel. */
typedef NodeCounts *CpuCounter(void *context, int worker, const Function *kernel);

/* Hears of each piece of work as it ends, on the worker that did it. Times are clock_seconds(). */
typedef void CpuObserver(void *context, int worker, const Step *step, int64_t cells, double start,
                         double end);
