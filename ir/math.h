/* The math built-ins, which are SLEEF's. Its `finz` family gives the same bits at every vector
 * width but needs fused multiply-add; a processor without that gets the `cinz` family throughout.
 */
#pragma once

#include "ir/op.h"

typedef void (*MathRoutine)(void);

/* The routine for a ROUTINE operation on vectors of `bytes` (16, 32 or 64), or on a scalar if that
 * is the size of one. This processor must have vectors of that size. */
MathRoutine math_routine(Op op, Type type, int bytes, lk_math math);

/* The sizes of argument for which a routine holds its error bound. Other lanes are rare, and are
 * worked out again one at a time in a wider type. Zero and NaN are always ordinary. */
typedef struct MathRange {
    double identity_below; /* the function gives its argument back, to the last place */
    double low, high;      /* zero for no limit */
    bool of_larger;        /* only the larger of two arguments counts */
    bool of_result;        /* the routine's result counts, and not its arguments */
} MathRange;

const MathRange *math_range(Op op, Type type);

/* Replaces the results of the lanes that have a bit in `rare`. */
void math_mend_lanes(Op op, Type type, lk_math math, uint64_t rare, const void *a, const void *b,
                     void *results);

Scalar math_evaluate(Op op, Type type, Scalar a, Scalar b, lk_math math);

/* The routines, for f32 and for f64, that this thread has called for math_evaluate(). An export
 * learns from it which ones a program's constants need. */
extern _Thread_local bool math_was_evaluated[OP_COUNT][2];
