/* A run's timeout: raises its stop flag with LK_ERROR_TIMEOUT at the deadline. */
#pragma once

#include "threads/pass.h"

typedef struct Watchdog Watchdog;

/* Null if memory or a thread could not be had. */
Watchdog *watchdog_start(StopFlag *stop, double seconds);
/* Frees the watchdog, which may be null. After this it never touches the flag. */
void watchdog_stop(Watchdog *watchdog);
