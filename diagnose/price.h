/* Prices one version of a kernel from its static counts. The prices are graph/cost.h's. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/cost.h"
#include "simd/layout.h"

typedef struct CountedCall {
    const Processor *processor;
    const Binding *binding;
    const Analysis *analysis;
    const Lanes *lanes;
    const Layout *layout;
    const double *counts; /* by segment */
    int parts;            /* vectors that run together, and share their scalar code */
} CountedCall;

/* In cycles, if every lane has a cell and what it reads once is in cache. */
double price_cells(const CountedCall *call);
