/* An event count: a condition variable without a lock. Notifying costs one load if nobody waits.
 *
 * A waiter calls event_count_prepare(), tests its condition again, then calls event_count_wait().
 * A notifier makes the condition true with a sequentially consistent atomic update, then calls
 * event_count_notify(). It holds no lock and no count of waiters, so it stays valid after a fork.
 */
#pragma once

#include <stdatomic.h>

/* Starts as zero. The lowest bit says that a thread may be waiting; the rest count notifications.
 */
typedef atomic_uint EventCount;

/* Returns the key to pass to event_count_wait(). */
unsigned event_count_prepare(EventCount *event);
/* Sleeps until a notification after the key was taken, or for `seconds`, which may be INFINITY. It
 * may also wake spuriously. */
void event_count_wait(EventCount *event, unsigned key, double seconds);
/* Wakes all waiters. */
void event_count_notify(EventCount *event);
