/* Steps that run by their kernel's recipe. See rewrite/recipe.h. */
#pragma once

#include "cpu/executor.h"
#include "rewrite/recipe.h"

/* ---- rewrites.c ---- */

bool is_rewritten(const Executor *executor, const Step *step);
void schedule_rewritten(Executor *executor, const Step *step, int index);

/* About how many rounds each line of a fold runs, going by the shapes. */
int64_t guess_line_rounds(const Step *step);

/* ---- folds.c ---- */

/* Adds the pass that takes `tables`, the results of the recipe's start, to the loop's end. */
void schedule_folds(Executor *executor, const Step *step, Value *const *tables);
