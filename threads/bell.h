/* Lets threads sleep until something changes, at the cost of one load when nobody sleeps.
 *
 * A waiter calls bell_listen(), tests its condition once more, and then calls bell_sleep().
 * Whoever makes the condition true does so by a full atomic update, and then calls bell_ring().
 * A bell holds no lock and counts no sleepers, so it is sound in the child of a fork. */
#pragma once

#include <stdatomic.h>

/* Starts as zero. The lowest bit says that someone listens, and the rest count the rings. */
typedef atomic_uint Bell;

unsigned bell_listen(Bell *bell);
/* Returns once the bell has rung since bell_listen() gave `heard`, or after `seconds`, which may be
 * INFINITY. It may also return early. */
void bell_sleep(Bell *bell, unsigned heard, double seconds);
void bell_ring(Bell *bell);
