/* In fast math, f32 `exp`, `sin` and `cos` of everyday arguments are a dozen instructions in line,
 * since a call would cost as much again in saved registers. Other arguments go to SLEEF.
 *
 * A whole number of periods is taken off the argument, and a polynomial does the rest. That number
 * is rounded by adding `rounder`, which also leaves it in the low bits of the sum. The
 * interpreter's steps are in short_form_evaluate(), and jit/math.c takes the same ones. */
#pragma once

#include "ir/op.h"

typedef struct ShortForm {
    float limit; /* of the argument for `exp`, and of its size for the others */
    float per_period, rounder;
    float shift; /* in periods: a half makes a sine a cosine */
    int part_count, term_count;
    float period[3]; /* in parts that add up to it */
    float terms[7];  /* the highest power first; of the square, for `sin` and `cos` */
} ShortForm;

/* Below this, `exp` is flushed to zero in any case. */
#define LEAST_EXPONENT (-88.0F)

/* Null if the operation has none. */
const ShortForm *short_form_of(Op op, Type type, lk_math math);
/* Returns false if the argument is out of the form's range. */
bool short_form_evaluate(const ShortForm *form, Op op, float x, float *result);
