/* The cost model. Passes, backends, `auto` and `explain` all take their prices from here.
 *
 * Work is counted in operations on one cell (see ir/work.h), and time in cycles. The constants are
 * rough: what is chosen by them is not sensitive to them. */
#pragma once

#include "graph/graph.h"

/* The operations of a kernel's step. */
static inline double step_work(const Step *step) {
    return (double)step->binding->cells * (step->binding->work + step->count);
}

/* Whether a call does so much, over the whole run, that a kernel made for it repays the making. */
static inline bool repays_new_kernel(const Step *step) {
    return step_work(step) * step->times >= 1e8;
}

/* Whether a graph is so quick that going through the passes each time would show. */
bool is_too_quick_for_passes(StepList steps);

/* ---- Processors ---- */

typedef struct Processor {
    int threads;      /* that a run has */
    int cores;        /* that can run at one time */
    int64_t cache[3]; /* bytes of each level, for each core */
    bool has_near_l3; /* it belongs to a few cores, and is not spread over the whole chip */
} Processor;

/* How many threads this much work is worth. */
int threads_for(const Processor *processor, double cycles);
/* What it costs this many threads to go from one pass to the next. */
double pass_cycles(int threads);
/* What reading or writing a byte costs each thread, in a working set of this size. */
double byte_cycles(const Processor *processor, double bytes);
