#include "ir/op.h"

#include "base/numbers.h"

#define OP_ROW(name, spelling, arity, cost, traits) {spelling, arity, cost, traits},
const OpInfo OP_INFO[OP_COUNT] = {OPS(OP_ROW)};

bool op_accepts(Op op, Type operand) {
    return type_is_float(operand)     ? op_is(op, ON_FLOATS)
           : type_is_integer(operand) ? op_is(op, ON_INTEGERS)
                                      : operand == LK_BOOL && op_is(op, ON_BOOLS);
}

bool op_overflows(Op op, Type result, Type operand, const Scalar *arguments) {
    __int128 a = arguments[0].whole, exact = 0;
    switch (op) {
    case OP_ADD: exact = a + arguments[1].whole; break;
    case OP_SUB: exact = a - arguments[1].whole; break;
    case OP_MUL: exact = a * arguments[1].whole; break;
    case OP_SHL: exact = a * ((__int128)1 << clamped(arguments[1].whole, 0, 63)); break;
    case OP_NEG: exact = -a; break;
    case OP_ABS: exact = a < 0 ? -a : a; break;
    case OP_CAST: exact = scalar_cast(LK_I64, operand, arguments[0]).whole; break;
    default: return false;
    }
    return type_is_integer(result) && scalar_wrap(result, (uint64_t)exact).whole != exact;
}
