/* The callbacks and records through which others watch the CPU backend. */
#pragma once

#include "graph/graph.h"
#include "ir/code.h"

enum { LONE_SLOTS = 8, LONE_SCALARS = 16 };

/* All that an execution did, if that was one short launch with no memory of the engine's. */
typedef struct LoneLaunch {
    const Code *code;
    Box box;
    int input_count, slot_count;
    Scalar scalars[LONE_SCALARS];
    Window windows[LONE_SLOTS];
} LoneLaunch;

/* Gives a worker's counts for a kernel. */
typedef NodeCounts *CpuCounter(void *context, int worker, const Function *kernel);

/* Hears of each piece of work as it ends, on the worker that did it. Times are clock_seconds(). */
typedef void CpuObserver(void *context, int worker, const Step *step, int64_t cells, double start,
                         double end);
/* Likewise for the work of clearing and merging what a step's collector gets. */
typedef void CpuMergeObserver(void *context, int worker, const Step *step, int slot, double start,
                              double end);
