/* The command's signal handler. It runs on the main thread, since the engine's block signals. */
#include "cli/interrupt.h"

#include <signal.h>
#include <unistd.h>

#include "cli/staged.h"

enum { WATCHED = 2, SIGNAL_STATUS = 128 };

static lk_run *volatile watched[WATCHED];
static volatile sig_atomic_t status;

static void on_signal(int number) {
    if (status || !watched[0]) {
        staged_remove();
        _exit(SIGNAL_STATUS + number);
    }
    status = SIGNAL_STATUS + number;
    for (int i = 0; i < WATCHED; i++)
        if (watched[i])
            lk_run_cancel(watched[i]);
}

void interrupt_install(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hang_up;
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    /* A write past the limit on a file's size then fails, as on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_watch(lk_run *run, lk_run *other) {
    watched[0] = run;
    watched[1] = other;
}

int interrupt_status(void) {
    return status;
}
