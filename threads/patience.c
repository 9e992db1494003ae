/* The times behind a wait. They are read from the clock, as a pause instruction takes from one to
 * over a hundred cycles, depending on the processor. */
#include "threads/patience.h"

#include <sched.h>

#include "base/clock.h"

enum { POLLS_PER_CLOCK_READ = 16, YIELDS_BEFORE_SLEEP = 4 };

/* Well above the time that an owner takes to claim its own work. */
static const double LOOK_SECONDS = 1e-6;
/* A longer wait suggests that the awaited thread has lost its core, perhaps to this one. */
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

Advice patience_wait(Patience *patience) {
    relax();
    if (++patience->polls % POLLS_PER_CLOCK_READ)
        return ADVICE_POLL;
    double now = clock_seconds();
    if (patience->polls == POLLS_PER_CLOCK_READ) {
        patience->began = now;
        patience->next_look = now + LOOK_SECONDS;
    }
    if (now < patience->next_look)
        return ADVICE_POLL;
    patience->next_look = now + LOOK_SECONDS;

    /* One yield to a busy thread can outlast the whole wait. Sleeping on that alone would have
     * each thread of a crowded machine woken, at a system call's cost, again and again. */
    double waited = now - patience->began;
    if (waited > SLEEP_SECONDS && patience->yields >= YIELDS_BEFORE_SLEEP)
        return ADVICE_SLEEP;
    if (waited > YIELD_SECONDS) {
        patience->yields++;
        sched_yield();
    }
    return ADVICE_LOOK_AROUND;
}
