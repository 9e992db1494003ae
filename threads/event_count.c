/* An event count on a futex: Linux's, or WebAssembly's. */
#include "threads/event_count.h"

#include <limits.h>
#include <stdint.h>

enum { HAS_WAITERS = 1, LONGEST_SLEEP_SECONDS = 1 << 30 };

#if defined(__wasm__)

void event_count_wait(EventCount *event, unsigned key, double seconds) {
    int64_t nanoseconds = seconds < LONGEST_SLEEP_SECONDS ? (int64_t)(seconds * 1e9) : -1;
    __builtin_wasm_memory_atomic_wait32((int *)event, (int)key, nanoseconds);
}

static void wake_all(EventCount *event) {
    __builtin_wasm_memory_atomic_notify((int *)event, INT_MAX);
}

#else

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void event_count_wait(EventCount *event, unsigned key, double seconds) {
    struct timespec span = {0};
    const struct timespec *limit = NULL;
    if (seconds < LONGEST_SLEEP_SECONDS) {
        span.tv_sec = (time_t)seconds;
        span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
        limit = &span;
    }
    syscall(SYS_futex, event, FUTEX_WAIT_PRIVATE, key, limit, NULL, 0);
}

static void wake_all(EventCount *event) {
    syscall(SYS_futex, event, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

#endif

unsigned event_count_prepare(EventCount *event) {
    return atomic_fetch_or(event, HAS_WAITERS) | HAS_WAITERS;
}

void event_count_notify(EventCount *event) {
    unsigned state = atomic_load(event);
    /* Adding one clears HAS_WAITERS and carries into the count. If notifiers race, one wakes. */
    if ((state & HAS_WAITERS) && atomic_compare_exchange_strong(event, &state, state + 1))
        wake_all(event);
}
