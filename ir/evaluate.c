#include "ir/evaluate.h"

#include <tgmath.h>

#include "ir/math.h"

static int64_t divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Every other type's values are in order as i64. */
static bool evaluate_u64(Op op, uint64_t a, uint64_t b, uint64_t *result) {
    switch (op) {
    case OP_DIV: *result = b ? a / b : 0; return true;
    case OP_MOD: *result = b ? a % b : 0; return true;
    case OP_ABS: *result = a; return true;
    case OP_MIN: *result = a < b ? a : b; return true;
    case OP_MAX: *result = a > b ? a : b; return true;
    case OP_SHR: *result = a >> (b & 63); return true;
    case OP_LT: *result = a < b; return true;
    case OP_LE: *result = a <= b; return true;
    default: return false;
    }
}

static uint64_t evaluate_whole(Op op, Type type, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    int bits = 8 * type_size(type);
    if (type == LK_U64 && evaluate_u64(op, x, y, &x))
        return x;
    switch (op) {
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_MUL: return x * y;
    case OP_DIV: return (uint64_t)divide(a, b);
    case OP_MOD: return b ? x - (uint64_t)divide(a, b) * y : 0;
    case OP_NEG: return -x;
    case OP_ABS: return a < 0 ? -x : x;
    case OP_MIN: return a < b ? x : y;
    case OP_MAX: return a > b ? x : y;
    case OP_AND: return x & y;
    case OP_OR: return x | y;
    case OP_XOR: return x ^ y;
    case OP_NOT: return ~x;
    case OP_SHL: return x << (b & (bits - 1));
    case OP_SHR: return (uint64_t)(a >> (b & (bits - 1)));
    case OP_POPCOUNT: return (uint64_t)__builtin_popcountll(x << (64 - bits));
    case OP_EQ: return a == b;
    case OP_NE: return a != b;
    case OP_LT: return a < b;
    default: return a <= b;
    }
}

/* The same for both float types. `one` is opaque to the C compiler: multiplying by it flushes a
 * subnormal in fast math, as the instructions for these operations do. */
#define DEFINE_EVALUATE(name, Real)                                                                \
    static Real name(Op op, Real a, Real b, Real c) {                                              \
        static const volatile Real one = 1;                                                        \
        switch (op) {                                                                              \
        case OP_ADD: return a + b;                                                                 \
        case OP_SUB: return a - b;                                                                 \
        case OP_MUL: return a * b;                                                                 \
        case OP_DIV: return a / b;                                                                 \
        case OP_NEG: return -a;                                                                    \
        case OP_ABS: return fabs(a);                                                               \
        case OP_MIN: return (a < b || isnan(a) ? a : b) * one;                                     \
        case OP_MAX: return (a > b || isnan(a) ? a : b) * one;                                     \
        case OP_FMA: return fma(a, b, c);                                                          \
        case OP_SQRT: return sqrt(a * one);                                                        \
        case OP_FLOOR: return floor(a * one);                                                      \
        case OP_CEIL: return ceil(a * one);                                                        \
        case OP_ROUND: return rint(a * one);                                                       \
        case OP_TRUNC: return trunc(a * one);                                                      \
        case OP_EQ: return a == b;                                                                 \
        case OP_NE: return a != b;                                                                 \
        case OP_LT: return a < b;                                                                  \
        default: return a <= b;                                                                    \
        }                                                                                          \
    }

DEFINE_EVALUATE(evaluate_f32, float)
DEFINE_EVALUATE(evaluate_f64, double)

Scalar op_evaluate(Op op, Type result, Type operand, const Scalar *arguments, lk_math math) {
    int arity = OP_INFO[op].arity;
    Scalar a = arguments[0], b = arguments[arity > 1], c = arguments[arity - 1];
    if (op == OP_SELECT)
        return a.whole ? b : c;
    if (op == OP_CAST || op == OP_FROM_HALF || op == OP_TO_HALF)
        return scalar_cast(result, operand, a);
    if (op == OP_BITCAST)
        return scalar_load(result, &a);
    if (!type_is_float(operand))
        return scalar_wrap(result, evaluate_whole(op, operand, a.whole, b.whole));
    if (op_is(op, ROUTINE))
        return math_evaluate(op, operand, a, b, math);
    Scalar value = operand == LK_F32 ? scalar_f32(evaluate_f32(op, a.f32, b.f32, c.f32))
                                     : (Scalar){.f64 = evaluate_f64(op, a.f64, b.f64, c.f64)};
    return op_is(op, COMPARES) ? (Scalar){value.whole != 0} : value;
}
