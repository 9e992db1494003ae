/* The report of `compare`. */
#pragma once

#include "diagnose/agreement.h"
#include "diagnose/costs.h"
#include "diagnose/json.h"

typedef struct ComparedPlan {
    const char *plan;
    const PlanCosts *costs; /* with its counts */
    double seconds;
    bool rewrites_are_on;
} ComparedPlan;

/* Fills the object, and returns the text. */
const char *write_comparison(const ComparedPlan *compared, Agreement agreement, Json json);
