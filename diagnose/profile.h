/* The report of `profile`. */
#pragma once

#include "diagnose/bottlenecks.h"
#include "diagnose/roofline.h"

typedef struct Profile {
    const char *plan;
    const PlanCosts *costs; /* with its measures */
    BottleneckList bottlenecks;
    lk_report report; /* of the plain executions, with their median time */
    int executions;
    Ceilings ceilings;
    bool rewrites_are_on;
} Profile;

/* Fills the object, and returns the text. */
const char *write_profile(const Profile *profile, Json json);
