#include "graph/cost.h"

#include <math.h>

#include "base/numbers.h"

static const double QUICK_GRAPH_WORK = 2e6;
static const double PASS_CYCLES = 1500; /* for two threads, with the rows that they swap */
/* The least work that repays crossing a pass and fetching a neighbour's rows from its cache. */
static const double CYCLES_PER_THREAD = 4000;
/* Threads beyond the cores gain nothing, and move data from cache to cache as they take turns. So
 * they join only passes that are too large for that to matter. */
static const double CYCLES_PER_CROWDED_THREAD = 250000;
static const double NEAR_L3_BYTE_CYCLES = 0.06, FAR_L3_BYTE_CYCLES = 0.17, MEMORY_BYTE_CYCLES = 0.3;
static const double THREADS_THAT_FILL_MEMORY = 8;

bool is_too_quick_for_passes(StepList steps) {
    double work = 0;
    FOR_EACH (step, steps)
        work += step->binding ? step_work(step) : 0;
    return work < QUICK_GRAPH_WORK;
}

int threads_for(const Processor *processor, double cycles) {
    double threads = cycles / CYCLES_PER_THREAD;
    if (threads > processor->cores)
        threads = fmax(processor->cores, cycles / CYCLES_PER_CROWDED_THREAD);
    return threads >= processor->threads ? processor->threads : (int)most((int64_t)threads, 1);
}

double pass_cycles(int threads) {
    return PASS_CYCLES * log2(threads);
}

double byte_cycles(const Processor *processor, double bytes) {
    int threads = (int)least(processor->threads, processor->cores);
    if (bytes <= 0.75 * (double)processor->cache[1] * threads)
        return 0;
    if (bytes <= 0.5 * (double)processor->cache[2] * processor->cores)
        return processor->has_near_l3 ? NEAR_L3_BYTE_CYCLES : FAR_L3_BYTE_CYCLES;
    return MEMORY_BYTE_CYCLES * fmax(1, threads / THREADS_THAT_FILL_MEMORY);
}
