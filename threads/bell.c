/* A bell is a Linux futex. */
#include "threads/bell.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LISTENING = 1, LONGEST_SLEEP_SECONDS = 1 << 30 };

unsigned bell_listen(Bell *bell) {
    return atomic_fetch_or(bell, LISTENING) | LISTENING;
}

void bell_sleep(Bell *bell, unsigned heard, double seconds) {
    struct timespec span = {0};
    const struct timespec *limit = NULL;
    if (seconds < LONGEST_SLEEP_SECONDS) {
        span.tv_sec = (time_t)seconds;
        span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
        limit = &span;
    }
    syscall(SYS_futex, bell, FUTEX_WAIT_PRIVATE, heard, limit, NULL, 0);
}

void bell_ring(Bell *bell) {
    unsigned state = atomic_load(bell);
    /* Adding one clears LISTENING and counts the ring. Of several ringers, one does the waking. */
    if ((state & LISTENING) && atomic_compare_exchange_strong(bell, &state, state + 1))
        syscall(SYS_futex, bell, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
