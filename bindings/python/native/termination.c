#include "bindings/python/native/termination.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "bindings/python/native/interrupt.h"

static struct sigaction earlier;
static bool is_watching;
static _Atomic(lk_run *) watched; /* the handler takes it, */
static atomic_bool has_suspended; /* and sets this once it has done with it */

static void on_termination(int number) {
    (void)number;
    lk_run *run = atomic_exchange(&watched, NULL);
    if (run) {
        lk_run_suspend(run);
        atomic_store(&has_suspended, true);
    }
}

bool termination_watch(lk_run *run) {
    if (is_watching || !is_main_thread() || sigaction(SIGTERM, NULL, &earlier) != 0 ||
        earlier.sa_handler == SIG_IGN)
        return false;
    atomic_store(&watched, run);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_termination, .sa_flags = SA_RESTART},
              NULL);
    return is_watching = true;
}

void termination_unwatch(void) {
    sigaction(SIGTERM, &earlier, NULL);
    is_watching = false;
    if (atomic_exchange(&watched, NULL))
        return;
    while (!atomic_exchange(&has_suspended, false))
        sched_yield();
    raise(SIGTERM);
}
