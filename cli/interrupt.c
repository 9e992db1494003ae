/* The command's signal handlers. */
#include "cli/interrupt.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "cli/staged.h"

enum { WATCHED = 2, SIGNAL_STATUS = 128 };

static pthread_t main_thread;
static lk_run *volatile watched[WATCHED];
static volatile sig_atomic_t status, is_too_late;
static double deaf_until; /* in seconds */
static struct sigaction earlier[NSIG];
static volatile sig_atomic_t saves_first, is_saving;

static void on_request_to_end(int number) {
    /* MPI and GPU drivers have threads that do not block signals. */
    if (!pthread_equal(pthread_self(), main_thread)) {
        pthread_kill(main_thread, number);
        return;
    }
    /* It may come twice, from a batch system and from mpirun, and must not cut a save short. */
    if (number == SIGTERM && saves_first && (watched[0] || is_saving)) {
        is_saving = true;
        lk_run_suspend(watched[0]);
        return;
    }
    if (is_too_late)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    /* `timeout` and batch systems signal a process and then its group, which is one request. */
    if (seconds < deaf_until)
        return;
    if (status || (!watched[0] && !staged_has_evidence())) {
        staged_undo();
        _exit(SIGNAL_STATUS + number);
    }
    staged_discard(); /* at once, since SIGKILL often follows */
    deaf_until = staged_has_evidence() ? seconds + 1 : 0;
    status = SIGNAL_STATUS + number;
    for (int i = 0; i < WATCHED; i++)
        if (watched[i])
            lk_run_cancel(watched[i]);
}

/* Passes the signal on to the earlier handler, such as MPI's or a sanitizer's, or to the default.
 */
static void on_crash(int number, siginfo_t *information, void *context) {
    (void)context;
    staged_undo();
    sigaction(number, &earlier[number], NULL);
    /* A faulting instruction runs again, and so gives that handler the right address. */
    bool recurs = information->si_code > 0 &&
                  (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL);
    if (!recurs)
        raise(number);
}

static void install(int number) {
    struct sigaction action = {.sa_handler = on_request_to_end, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, &earlier[number]) != 0)
        return; /* the C library keeps some for itself */
    switch (number) {
    case SIGKILL: /* cannot be caught */
    case SIGSTOP:
    case SIGTSTP: /* do not end a process */
    case SIGTTIN:
    case SIGTTOU:
    case SIGCONT:
    case SIGCHLD:
    case SIGURG:
    case SIGWINCH: return;
    case SIGXFSZ: /* a write past the limit on a file's size then fails, as on a full disk */
        action.sa_handler = SIG_IGN;
        break;
    case SIGQUIT:
    case SIGABRT:
    case SIGSEGV:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGTRAP:
    case SIGSYS:
        if (earlier[number].sa_handler == SIG_IGN)
            return;
        action.sa_sigaction = on_crash;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        break;
    case SIGINT:
    case SIGTERM: break;
    default:
        if (earlier[number].sa_handler != SIG_DFL) /* as under nohup, or a profiler */
            return;
    }
    sigaction(number, &action, NULL);
}

void interrupt_install(void) {
    main_thread = pthread_self();
    for (int number = 1; number < NSIG; number++)
        install(number);
}

void interrupt_watch(lk_run *run, lk_run *other) {
    watched[0] = run;
    watched[1] = other;
}

void interrupt_saves_first(void) {
    saves_first = true;
}

int interrupt_saving_status(void) {
    return is_saving ? SIGNAL_STATUS + SIGTERM : 0;
}

int interrupt_status(void) {
    return status;
}

void interrupt_ignore(void) {
    is_too_late = true;
}
