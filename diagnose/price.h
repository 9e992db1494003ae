/* Predicts times from static counts, for kernels as they are written, one call after another.
 *
 * The model is of a plain modern core: two vector instructions a cycle, gathers and scatters lane
 * by lane, and a cost for each byte that depends on the cache that the arrays fit. It is meant for
 * ratios between ways of writing one thing. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/binding.h"
#include "simd/layout.h"

typedef struct Hardware {
    int threads;
    int64_t cache[3]; /* bytes at levels 1 to 3, for each thread */
} Hardware;

typedef enum Level { LEVEL_2, LEVEL_3, LEVEL_MEMORY, LEVEL_COUNT } Level;

/* Where arrays of so many bytes stay from one pass to the next. */
Level level_for(const Hardware *hardware, double bytes);

typedef struct CountedCall {
    const Analysis *analysis;
    const Layout *layout;
    const Binding *binding;
    const double *counts; /* by segment */
    double bytes;
    int threads;
} CountedCall;

/* Each gives seconds. */
double price_kernel(const Hardware *hardware, const CountedCall *call);
double price_built_in(const Hardware *hardware, double sums, double bytes);
