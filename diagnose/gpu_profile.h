/* The report of `profile` on a GPU, which has each kernel's time and no counts. */
#pragma once

#include "diagnose/json.h"
#include "plan/backend.h"

typedef struct GpuTime {
    const char *name;
    Place place;
    double calls, cells, seconds;
    double bytes; /* of the arrays of all its calls */
} GpuTime;

/* Starts with the first two fields set. */
typedef struct GpuProfile {
    Arena *arena;
    const char *plan;
    LIST(GpuTime) times; /* of one execution */
    lk_report report;    /* of the plain executions, with their median time */
    int executions;
} GpuProfile;

/* Adds one step's time to the profile. */
void gpu_profile_add(void *profile, const Step *step, double seconds);
/* Fills the object, and returns the text. */
const char *write_gpu_profile(GpuProfile *profile, Json json);
