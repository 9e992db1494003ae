#include "executions.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static _Thread_local const Execution *current;

bool print_in_execution(void *context, const char *line) {
    (void)context;
    return current->print(current->context, line);
}

/* ---- SIGTERM is held back while runs save themselves. Each worker thread may have two. ---- */

enum { MOST_SAVING = 64 };

static _Atomic(lk_run *) saving[MOST_SAVING];
static atomic_int running_handlers;
static atomic_bool was_terminated;

static atomic_flag lock = ATOMIC_FLAG_INIT; /* guards these two */
static int saving_count;
static struct sigaction hosts_action;

static void suspend_all(int number) {
    (void)number;
    running_handlers++;
    was_terminated = true;
    for (int i = 0; i < MOST_SAVING; i++)
        lk_run_suspend(saving[i]);
    running_handlers--;
}

static void take_lock(void) {
    while (atomic_flag_test_and_set(&lock))
        sched_yield();
}

/* Returns the run's place, or null if it will not hear of the signal. */
static _Atomic(lk_run *) *hold_signal(lk_run *run) {
    take_lock();
    _Atomic(lk_run *) *place = saving_count < MOST_SAVING ? saving : NULL;
    while (place && *place)
        place++;
    if (place)
        *place = run;
    if (place && saving_count++ == 0)
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = suspend_all, .sa_flags = SA_RESTART},
                  &hosts_action);
    if (was_terminated)
        lk_run_suspend(run);
    atomic_flag_clear(&lock);
    return place;
}

/* After the last run, a signal that came takes its usual course. */
static void release_signal(_Atomic(lk_run *) *place) {
    take_lock();
    *place = NULL;
    bool is_last = --saving_count == 0;
    struct sigaction present;
    /* The program may have added or removed a listener in the meantime. */
    if (is_last && sigaction(SIGTERM, NULL, &present) == 0 && present.sa_handler == suspend_all)
        sigaction(SIGTERM, &hosts_action, NULL);
    while (running_handlers)
        sched_yield();
    bool raises = is_last && atomic_exchange(&was_terminated, false);
    atomic_flag_clear(&lock);
    if (raises)
        raise(SIGTERM);
}

lk_status perform(const Execution *execution) {
    const Execution *outer = current;
    current = execution;
    _Atomic(lk_run *) *place = execution->has_checkpoint ? hold_signal(execution->run) : NULL;
    lk_status status = lk_run_execute(execution->run);
    current = outer;
    if (place)
        release_signal(place);
    /* A run that a signal ends here keeps its checkpoint, since its results were never stored. */
    return status == LK_OK && execution->has_checkpoint ? lk_run_remove_checkpoint(execution->run)
                                                        : status;
}
