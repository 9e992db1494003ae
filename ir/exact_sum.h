/* A sum of doubles with no rounding at all, so that its parts can be merged in any order. */
#pragma once

#include <stdint.h>

enum { EXACT_SUM_DIGITS = 68 };

/* Starts as `{0}`. It is all counters: adding two field by field merges them. */
typedef struct ExactSum {
    int64_t digits[EXACT_SUM_DIGITS]; /* in base 2^32, from 2^-1074 up, with carries put off */
    int64_t terms;                    /* since the carries were last passed on */
    int64_t positive_infinities, negative_infinities, nans;
} ExactSum;

void exact_sum_add(ExactSum *sum, double term);
void exact_sum_merge(ExactSum *sum, const ExactSum *other);
/* Within one unit in the last place, and a function of the exact value alone. */
double exact_sum_value(const ExactSum *sum);
