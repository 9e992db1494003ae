/* A sweep in the source's terms. Each cell of its kernel loops over many of the source's, and a
 * call in the plan may come to many steps: see lang/sweeps.c. */
#pragma once

#include "diagnose/costs.h"

static inline bool is_sweep(const Account *account) {
    return account->kernel && kernel_sweeps(account->kernel);
}

/* Whether one thread runs all of it, with one lane. */
bool sweep_is_serial(const Account *account);
/* Whether its lanes go across an axis of the source, which has no order. */
bool sweep_has_own_axis(const Account *account);
/* A sentence on which of its cells run side by side. */
const char *describe_sweep(Arena *arena, const Account *account);

/* The cells of all of an account's calls, as the source counts them. */
double source_cells(const Account *account);
