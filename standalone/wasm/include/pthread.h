/* WASI's C library has only the types. This is as much as the executor uses: see ../threads.c. */
#pragma once

#include <sys/types.h>

#define PTHREAD_MUTEX_INITIALIZER {0}

int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_join(pthread_t thread, void **result);
int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
