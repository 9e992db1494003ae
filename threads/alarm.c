/* An alarm is a thread that sleeps, so that even a kernel in an endless loop is stopped in time. */
#include "threads/alarm.h"

#include "base/clock.h"
#include "base/memory.h"
#include "threads/bell.h"
#include "threads/thread.h"

struct Alarm {
    StopFlag *stop;
    double deadline;
    atomic_bool cleared;
    Bell bell;
    pthread_t thread;
};

static void *watch(void *argument) {
    Alarm *alarm = argument;
    for (;;) {
        unsigned heard = bell_listen(&alarm->bell);
        if (atomic_load(&alarm->cleared))
            return NULL;
        double left = alarm->deadline - clock_seconds();
        if (left <= 0)
            break;
        bell_sleep(&alarm->bell, heard, left);
    }
    stop_flag_raise(alarm->stop, LK_ERROR_TIMEOUT);
    return NULL;
}

Alarm *alarm_set(StopFlag *stop, double seconds) {
    Alarm *alarm = memory_new(sizeof(Alarm));
    if (!alarm)
        return NULL;
    alarm->stop = stop;
    alarm->deadline = clock_seconds() + seconds;
    if (thread_start(&alarm->thread, watch, alarm))
        return alarm;
    memory_free(alarm);
    return NULL;
}

void alarm_clear(Alarm *alarm) {
    if (!alarm)
        return;
    atomic_store(&alarm->cleared, true);
    bell_ring(&alarm->bell);
    pthread_join(alarm->thread, NULL);
    memory_free(alarm);
}
