/* Ctrl-C, and every other signal that would end the command. None leaves an output changed, or a
 * temporary file behind. */
#pragma once

#include "lockstep.h"

/* From now on such a signal ends the process with status 128 plus its number. Crashes and SIGQUIT
 * still dump core. The main thread must call this. */
void interrupt_install(void);

/* While there are runs to watch, the first signal cancels them instead. Either may be null. Files
 * must not be committed meanwhile. Once a file is evidence, the first signal only sets the status
 * even without runs, so that the command can keep that file. */
void interrupt_watch(lk_run *run, lk_run *other);

/* From now on SIGTERM has a watched run save its checkpoint, and stop then. */
void interrupt_saves_first(void);
/* The exit status for that, or 0. It does not count if the run has succeeded all the same. */
int interrupt_saving_status(void);

/* The exit status for the signal that cancelled a run, or 0. */
int interrupt_status(void);

/* For when the command has succeeded, and a signal comes too late to undo that. */
void interrupt_ignore(void);
