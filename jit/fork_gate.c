/* Compilers are the readers of one lock, and a fork is its writer. */
#include "jit/fork_gate.h"

#include <pthread.h>

/* A waiting fork holds new compilers back, so that it gets its turn. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void fork_gate_enter(void) {
    pthread_rwlock_rdlock(&gate);
}

void fork_gate_leave(void) {
    pthread_rwlock_unlock(&gate);
}

static void close_gate(void) {
    pthread_rwlock_wrlock(&gate);
}

/* The child cannot unlock it: its thread has another id, and the waiters are gone. */
static void renew_gate(void) {
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(close_gate, fork_gate_leave, renew_gate);
}
