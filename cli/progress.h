/* The progress bar that a long run shows on a terminal. */
#pragma once

#include <stdbool.h>

typedef struct Progress {
    double start; /* in seconds */
    bool drawn;
} Progress;

/* Starts the clock, and says whether there is a terminal to draw on. */
bool progress_start(Progress *progress);
/* `fraction` is negative where the total is not known. A run that is still young shows nothing. */
void progress_show(Progress *progress, double fraction);
void progress_clear(Progress *progress);
