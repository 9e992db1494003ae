/* The report of `explain`. */
#pragma once

#include "diagnose/bottlenecks.h"

typedef struct Explanation {
    const char *plan;
    const PlanCosts *costs;
    BottleneckList bottlenecks;
    lk_report report; /* of the dry run */
    int buffers;
    bool rewrites_are_on;
    const char *caveat; /* a sentence, if the data decides the plan's course */
} Explanation;

/* Fills the object, and returns the text. */
const char *write_explanation(const Explanation *explanation, Json json);
