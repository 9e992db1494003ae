/* Raises a stop flag with LK_ERROR_TIMEOUT when its time comes. */
#pragma once

#include "threads/pool.h"

typedef struct Alarm Alarm;

/* Null if memory or a thread could not be had. */
Alarm *alarm_set(StopFlag *stop, double seconds);
/* Frees the alarm, which may be null. After this it never touches the flag. */
void alarm_clear(Alarm *alarm);
