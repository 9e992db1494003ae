/* Predicts times from static counts, for kernels as they are written, one call after another.
 *
 * It is meant for ratios between ways of writing one thing. The prices are graph/cost.h's. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/cost.h"
#include "simd/layout.h"

typedef struct CountedCall {
    const Analysis *analysis;
    const Layout *layout;
    const Binding *binding;
    const double *counts; /* by segment */
    double bytes;
    int threads;
} CountedCall;

/* In seconds. */
double price_kernel(const Processor *processor, const CountedCall *call);
