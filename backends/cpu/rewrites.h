/* Steps that run by their kernel's rewrite. See ir/idioms/rewrite.h. */
#pragma once

#include "backends/cpu/executor.h"
#include "ir/idioms/rewrite.h"

/* ---- rewrites.c ---- */

bool is_rewritten(const Executor *executor, const Step *step);
void schedule_rewritten(Executor *executor, const Step *step, int index);

/* ---- folds.c ---- */

/* Adds the pass that takes `tables`, the results of the rewrite's start, to the loop's end.
 * Each line runs about `rounds` rounds. */
void schedule_folds(Executor *executor, const Step *step, Value *const *tables, int64_t rounds);
