/* The check of `compare` that two plans give the same results, apart from rounding. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"

typedef struct Agreement {
    int results;
    bool has_same_bits;
    double difference; /* the greatest, as a share of its element's scale */
} Agreement;

/* Adds one result, given as a view from each of the two plans, as a message names them. Throws,
 * with the first element that differs, if they disagree. */
void check_agreement(Arena *arena, const char *const *plans, const char *result,
                     const lk_view *views, Agreement *agreement);
