/* The meaning of every pure operation with arguments. */
#pragma once

#include "ir/op.h"

/* `operand` is the last argument's type. The thread's floating-point mode must be that of `math`.
 */
Scalar op_evaluate(Op op, Type result, Type operand, const Scalar *arguments, lk_math math);
