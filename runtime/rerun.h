/* Repeats a tiny execution without walking its plan, which would take most of its time.
 *
 * That is possible where the last execution came to one launch on the caller's own memory, by a
 * course that followed from shapes and scalars alone, and where this one differs only in addresses
 * and in floats that the kernel computes with.
 */
#pragma once

#include "runtime/run.h"

/* After each execution that walked the plan. */
void rerun_note(lk_run *run, lk_status status);
/* Returns false, with the results unspecified, if the plan must be walked after all. */
bool rerun_try(lk_run *run);
