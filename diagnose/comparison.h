/* The report of `compare`. */
#pragma once

#include "diagnose/agreement.h"
#include "diagnose/costs.h"
#include "diagnose/json.h"

typedef struct ComparedPlan {
    const char *plan;
    const char *label;      /* that, in quotes; or which run it is, if both are of one plan */
    const PlanCosts *costs; /* with its counts */
    double seconds;
    bool rewrites_are_on;
} ComparedPlan;

/* Fills the object, and returns the text. `difference` is null, or says how the results differ. */
const char *write_comparison(const ComparedPlan *compared, Agreement agreement,
                             const char *difference, Json json);
