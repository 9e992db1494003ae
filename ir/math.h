/* The math built-ins, which are SLEEF's. Its `finz` family gives the same bits at every vector
 * width but needs fused multiply-add; a processor without that gets the `cinz` family throughout.
 */
#pragma once

#include "ir/op.h"

typedef void (*MathRoutine)(void);

bool math_has_fma(void);

/* The routine for a ROUTINE operation on vectors of `bytes` (16, 32 or 64), or on a scalar if that
 * is the size of one. This processor must have vectors of that size. */
MathRoutine math_routine(Op op, Type type, int bytes, lk_math math);

Scalar math_evaluate(Op op, Type type, Scalar a, Scalar b, lk_math math);
