/* Times steps by timestamp queries, which WebGPU takes only at the ends of a compute pass. */
#pragma once

#include "backends/webgpu/launcher.h"

enum { MOST_LAPS = 256 };

typedef struct Stopwatch {
    StepTimed *timed; /* null while it is off */
    void *context;
    WGPUQuerySet queries;
    WGPUBuffer resolved;
    const Step *step;
    const Step *steps[MOST_LAPS]; /* of each pass that is not yet reported */
    int laps;
} Stopwatch;

/* Has the encoder's next passes timed as this step's. */
void stopwatch_start(Stopwatch *stopwatch, Launcher *launcher, const Step *step);
/* Ends the step, and reports what is timed if there is little room left, or if `now`. */
void stopwatch_stop(Stopwatch *stopwatch, Launcher *launcher, bool now);
void stopwatch_free(Stopwatch *stopwatch);
