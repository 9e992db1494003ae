/* How an idle thread waits: it spins, then yields its core, then sleeps. */
#pragma once

#include <stdbool.h>

/* Starts as `{0}` with each wait. */
typedef struct Backoff {
    unsigned polls;
    int yields;
    double began, next_steal; /* seconds */
} Backoff;

typedef enum BackoffAction {
    BACKOFF_SPIN,  /* test the condition again */
    BACKOFF_STEAL, /* try to steal work, which touches other threads' cache lines */
    BACKOFF_SLEEP
} BackoffAction;

/* Pauses briefly, and says what to do next. */
BackoffAction backoff_pause(Backoff *backoff);
