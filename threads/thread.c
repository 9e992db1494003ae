/* A new thread inherits its creator's signal mask, so the mask is changed around its creation. */
#include "threads/thread.h"

#include <signal.h>

#include "base/memory.h"
#include "base/numbers.h"

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
    /* Blocking a fault would only keep it from the host's crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    sigset_t before;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = !memory_request_fails() && pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*thread, "lockstep");
    return started;
}
