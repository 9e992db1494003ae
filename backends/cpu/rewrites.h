/* Steps that run by their kernel's rewrite. See ir/idioms/rewrite.h. */
#pragma once

#include "backends/cpu/executor.h"
#include "ir/idioms/rewrite.h"

/* ---- rewrites.c ---- */

bool is_rewritten(const Executor *executor, const Step *step);
void schedule_rewritten(Executor *executor, const Step *step, int index);

/* About how many rounds each line of a fold runs, going by the shapes. */
int64_t guess_line_rounds(const Step *step);

/* ---- folds.c ---- */

/* Adds the pass that takes `tables`, the results of the rewrite's start, to the loop's end. */
void schedule_folds(Executor *executor, const Step *step, Value *const *tables);
