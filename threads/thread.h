/* Starts every thread that the library creates. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a joinable thread with asynchronous signals blocked, so that those stay with the host. */
bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);
