/* Ctrl-C during a run.
 *
 * Python runs its signal handlers only when asked, and a run can ask only between passes. So that
 * Ctrl-C also stops one endless kernel, a handler in front of Python's cancels the main thread's
 * run. It does so only while SIGINT is sure to raise KeyboardInterrupt. */
#pragma once

#include "bindings/python/native/bridge.h"

bool interrupt_setup(void);
bool is_main_thread(void);

/* Returns whether the run is now watched. Needs the GIL. */
bool interrupt_watch(lk_run *run);
/* Ends the watch, and returns whether the run was cancelled, perhaps after it had ended. */
bool interrupt_unwatch(lk_run *run);
