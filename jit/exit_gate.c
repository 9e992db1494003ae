#include "jit/exit_gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library's hook for the destructors of thread-local objects. */
int at_thread_exit(void (*destroy)(void *), void *object,
                   void *inside_library) __asm__("__cxa_thread_atexit_impl");

/* It checks for errors, since LLVM itself may call exit() from inside. */
static pthread_mutex_t gate = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static atomic_bool is_exiting;

bool exit_gate_enter(void) {
    pthread_mutex_lock(&gate);
    if (!atomic_load(&is_exiting))
        return true;
    exit_gate_leave();
    return false;
}

void exit_gate_leave(void) {
    pthread_mutex_unlock(&gate);
}

static void close_gate(void) {
    atomic_store(&is_exiting, true);
    if (pthread_mutex_lock(&gate) == 0)
        exit_gate_leave();
}

static void close_gate_for_thread(void *nothing) {
    (void)nothing;
    close_gate();
}

/* The objects that LLVM makes as it compiles are destroyed before any earlier atexit() handler
 * runs. The exiting thread's own destructors come before them all. */
void exit_gate_watch(void) {
    static atomic_bool watches_process, watches_main_thread;
    if (!atomic_exchange(&watches_process, true))
        (void)atexit(close_gate);
    if (syscall(SYS_gettid) == getpid() && !atomic_exchange(&watches_main_thread, true))
        at_thread_exit(close_gate_for_thread, NULL, &gate);
}
