/* Holds SIGTERM back while a run with a checkpoint saves itself. Both calls need the GIL. */
#pragma once

#include "bindings/python/native/bridge.h"

/* Only one run is watched at a time, and only on the main thread. Returns whether this one is. */
bool termination_watch(lk_run *run);
/* Puts the earlier handler back, and raises the signal again if it came. */
void termination_unwatch(void);
