/* What a checkpoint is given by its run. */
#pragma once

#include "plan/owned.h"

typedef struct CheckpointOptions {
    const char *path;
    double every; /* seconds */
    const char *const *defines;
    int define_count;
    const atomic_bool *wants_suspending;
    _Atomic double *progress;

    /* Memory for an array that is read back. It throws. */
    void *context;
    OwnedArray *(*allocate)(void *context, int64_t bytes);

    const Source *sources; /* the main file, and then its imports */
    int source_count;
} CheckpointOptions;
