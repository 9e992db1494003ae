/* The work that a team is given: passes (parallel loops) of items, and the flag that stops them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "lockstep.h"

/* Nonzero once a run is to stop: the lk_status that says why. The first to set it wins. */
typedef atomic_int StopFlag;

static inline void stop_flag_raise(StopFlag *stop, lk_status why) {
    int running = 0;
    atomic_compare_exchange_strong(stop, &running, (int)why);
}

typedef struct Pass {
    int items;  /* share s holds those from items * s / shares up to the next share's */
    int shares; /* from 1 to the team's size, and at most `items` */
    /* A share waits only for itself and the shares on either side (as a ring) in the pass before,
     * which has as many. Otherwise it waits for all earlier work. */
    bool after_neighbours;
} Pass;

/* No two calls at the same time have the same `worker`, which is below the team's size. */
typedef void DoItem(void *context, int pass, int item, int worker);
