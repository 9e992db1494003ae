/* A run's strided arguments and outputs, and the arguments that are given up.
 *
 * Between executions such an argument has a shape alone, and such a result has no output, so that
 * nothing takes their memory for a dense array. */
#pragma once

#include "runtime/run.h"

#define OUTPUT_OVERLAPS "the output for '%s' overlaps the memory of '%s'; give it memory of its own"

/* The loan of a parameter, or for `index` past those of a result. Null when memory runs out. */
Loan *run_loan(lk_run *run, int index);

static inline void run_end_loan(lk_run *run, int index) {
    if (run->loans)
        run->loans[index] = (Loan){.given_up = -1};
}

static inline bool run_has_loan(const lk_run *run, int index) {
    return run->loans && run->loans[index].view.data;
}

/* Walks the run's execution with its loans. What the backend cannot use where it lies is copied
 * before and after. A failure is left in the run's error. */
lk_status walk_with_loans(lk_run *run);
