/* The kernels that the graph's passes leave, and what their calls cost in arithmetic. */
#pragma once

#include "diagnose/costs.h"

typedef struct CallPrice {
    double cycles;           /* on one thread, with all its arrays in cache */
    double ideal;            /* the same, if every lane were filled and none were masked */
    double filled, unmasked; /* shares of the lanes, and of the vectors */
    int worst_axis;          /* on which most are masked */
} CallPrice;

Compiled *compiled_for(PlanCosts *costs, const Binding *binding);
CallPrice price_call(PlanCosts *costs, Compiled *compiled, const Binding *binding);
