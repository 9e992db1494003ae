/* Runs lists of passes on a team, and checks the pool's guarantees. */
#pragma once

#include <stdint.h>

#include "threads/pool.h"

/* Runs `lists` random lists of up to `longest` passes, and returns whether each item was done once,
 * after those that it depends on, by a worker that was doing nothing else. Any thread may call it.
 */
bool random_lists_hold(Team *team, int size, int lists, int longest, uint64_t seed);

/* Runs one pass whose items all wait for each other, so it returns only if `size` threads take
 * part. Each of them calls `visit`, unless that is null. */
bool run_barrier(Team *team, int size, void (*visit)(int worker));

int threads_in_process(void);
