/* Brings back all that the host is waiting for, with one submit. */
#pragma once

#include "backends/webgpu/launcher.h"

/* See Queue.stack. */
OwnedArray *stack_items(Launcher *launcher, Value *const *items, int count, lk_view view);
/* Each waits for all steps, and throws any trouble. */

/* Delivers these results, which may be none. Deferred scalars and readbacks come with them. */
void fetch_results(Launcher *launcher, Result *results, int count);
/* See Queue.salvage. From then on the execution ignores its stop flag. */
int64_t salvage_readbacks(Launcher *launcher);
