/* How a thread with nothing to do waits: it spins, then offers its core to others, then sleeps. */
#pragma once

#include <stdbool.h>

/* Starts as `{0}` with each wait. */
typedef struct Patience {
    unsigned polls;
    int yields;
    double began, next_look; /* seconds */
} Patience;

typedef enum Advice {
    ADVICE_POLL,        /* test the condition again */
    ADVICE_LOOK_AROUND, /* long enough has passed to be worth disturbing other threads' counters */
    ADVICE_SLEEP
} Advice;

/* Lets a moment pass, and says what to do next. */
Advice patience_wait(Patience *patience);
