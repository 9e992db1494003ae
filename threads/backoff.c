/* Backoff is measured by the clock, as a pause instruction takes from one to
 * over a hundred cycles, depending on the processor. */
#include "threads/backoff.h"

#include <sched.h>

#include "base/clock.h"

enum { POLLS_PER_CLOCK_READ = 16, YIELDS_BEFORE_SLEEP = 4 };

/* Well above the time that a worker takes to claim its own share. */
static const double STEAL_SECONDS = 1e-6;
/* A longer wait suggests that the awaited thread was preempted, perhaps by this one. */
static const double YIELD_SECONDS = 10e-6;
/* Several times the cost of being woken. */
static const double SLEEP_SECONDS = 200e-6;

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

BackoffAction backoff_pause(Backoff *backoff) {
    relax();
    if (++backoff->polls % POLLS_PER_CLOCK_READ)
        return BACKOFF_SPIN;
    double now = clock_seconds();
    if (backoff->polls == POLLS_PER_CLOCK_READ) {
        backoff->began = now;
        backoff->next_steal = now + STEAL_SECONDS;
    }
    if (now < backoff->next_steal)
        return BACKOFF_SPIN;
    backoff->next_steal = now + STEAL_SECONDS;

    /* One yield to a busy thread can take longer than SLEEP_SECONDS. Without a minimum number of
     * yields, threads on an oversubscribed machine would keep sleeping and being woken. */
    double waited = now - backoff->began;
    if (waited > SLEEP_SECONDS && backoff->yields >= YIELDS_BEFORE_SLEEP)
        return BACKOFF_SLEEP;
    if (waited > YIELD_SECONDS) {
        backoff->yields++;
        sched_yield();
    }
    return BACKOFF_STEAL;
}
