/* A run's checkpoint, from the start of an execution to its end. */
#pragma once

#include "runtime/run.h"

/* Sets the run's checkpoint, if its options name one. Returns false with the run's error set. */
bool saving_begin(lk_run *run);
/* Returns the execution's status. Ranks remove their checkpoint once they know that all have
 * succeeded, so for them this does not. */
lk_status saving_end(lk_run *run, lk_status status, bool is_on_ranks);
