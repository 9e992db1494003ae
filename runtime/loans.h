/* A run's strided arguments and outputs, and the arguments that are given up.
 *
 * Between executions such an argument has a shape alone, and such a result has no output, so that
 * nothing takes their memory for a dense array. */
#pragma once

#include "runtime/run.h"

#define OUTPUT_OVERLAPS "the output for '%s' overlaps the memory of '%s'; give it memory of its own"

/* Walks the run's execution with its loans. What the backend cannot use where it lies is copied
 * before and after. A failure is left in the run's error. */
lk_status walk_with_loans(lk_run *run);
