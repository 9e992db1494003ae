/* The deadline is watched by a thread of its own, since every worker may be inside a kernel. */
#include "threads/watchdog.h"

#include "base/clock.h"
#include "base/memory.h"
#include "threads/event_count.h"
#include "threads/thread.h"

struct Watchdog {
    StopFlag *stop;
    double deadline;
    atomic_bool cancelled;
    EventCount event; /* notified when it is cancelled */
    pthread_t thread;
};

static void *watch(void *argument) {
    Watchdog *watchdog = argument;
    for (;;) {
        unsigned key = event_count_prepare(&watchdog->event);
        if (atomic_load(&watchdog->cancelled))
            return NULL;
        double left = watchdog->deadline - clock_seconds();
        if (left <= 0)
            break;
        event_count_wait(&watchdog->event, key, left);
    }
    stop_flag_raise(watchdog->stop, LK_ERROR_TIMEOUT);
    return NULL;
}

Watchdog *watchdog_start(StopFlag *stop, double seconds) {
    Watchdog *watchdog = memory_new(sizeof(Watchdog));
    if (!watchdog)
        return NULL;
    watchdog->stop = stop;
    watchdog->deadline = clock_seconds() + seconds;
    if (thread_start(&watchdog->thread, watch, watchdog))
        return watchdog;
    memory_free(watchdog);
    return NULL;
}

void watchdog_stop(Watchdog *watchdog) {
    if (!watchdog)
        return;
    atomic_store(&watchdog->cancelled, true);
    event_count_notify(&watchdog->event);
    pthread_join(watchdog->thread, NULL);
    memory_free(watchdog);
}
