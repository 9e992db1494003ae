/* The pthread_atfork() handlers. */
#include "threads/fork.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned depth; /* changes only while the process has one thread */

void fork_lock(void) {
    pthread_mutex_lock(&lock);
}

void fork_unlock(void) {
    pthread_mutex_unlock(&lock);
}

unsigned fork_depth(void) {
    return depth;
}

static void enter_child(void) {
    depth++;
    fork_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(fork_lock, fork_unlock, enter_child);
}
