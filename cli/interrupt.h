/* Ctrl-C, and the other signals that ask the command to end. None leaves a partial file behind. */
#pragma once

#include "lockstep.h"

/* From now on such a signal ends the process, with status 128 plus its number. */
void interrupt_install(void);

/* While there are runs to watch, the first signal cancels them instead. Either may be null. */
void interrupt_watch(lk_run *run, lk_run *other);

/* The exit status for the signal that cancelled a run, or 0. */
int interrupt_status(void);
