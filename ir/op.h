/* The one opcode table. What an analysis needs to know about an operation is a trait here. */
#pragma once

#include "ir/scalar.h"

enum {
    VALUE = 1 << 0,    /* yields a value */
    FREE = 1 << 1,     /* depends on its arguments alone, and cannot fail */
    COMMUTES = 1 << 2, /* exactly, apart from which NaN comes out */
    COMPARES = 1 << 3, /* yields a bool */
    ROUTINE = 1 << 4,  /* is a call to the math library; see ir/math.h */
    NESTS = 1 << 5,    /* has a body */
    REPEATS = 1 << 6,
    ACCESSES = 1 << 7, /* indexes `array`; its first arguments are the indices */
    PLANS = 1 << 8,    /* is for plans alone, and has a `call` */
    ON_FLOATS = 1 << 9,
    ON_INTEGERS = 1 << 10,
    ON_BOOLS = 1 << 11,
    SCALES = 1 << 12, /* its result follows the size of its arguments, so their overflow matters */

    PURE = VALUE | FREE,
    ON_NUMBERS = ON_FLOATS | ON_INTEGERS,
    ON_BITS = ON_INTEGERS | ON_BOOLS,
    ON_ALL = ON_NUMBERS | ON_BOOLS,
    MATH = PURE | ON_FLOATS | ROUTINE,
    VARIOUS = -1 /* arguments */
};

/* name, spelling, arguments, rough cost in vector instructions, traits */
#define OPS(X)                                                                                     \
    X(CONSTANT, "constant", 0, 0, PURE)                                                            \
    X(ARGUMENT, "argument", 0, 0, PURE) /* scalar parameter `number` */                            \
    X(INDEX, "index", 0, 0, PURE)       /* the cell's, on axis `number` */                         \
    X(EXTENT, "extent", 0, 0, VALUE)    /* of `array`, on axis `number` */                         \
    X(ADD, "add", 2, 1, PURE | ON_NUMBERS | COMMUTES | SCALES)                                     \
    X(SUB, "sub", 2, 1, PURE | ON_NUMBERS | SCALES)                                                \
    X(MUL, "mul", 2, 1, PURE | ON_NUMBERS | COMMUTES | SCALES)                                     \
    X(DIV, "div", 2, 6, PURE | ON_NUMBERS | SCALES) /* integers round down */                      \
    X(MOD, "mod", 2, 8, PURE | ON_INTEGERS)         /* with the divisor's sign */                  \
    X(NEG, "neg", 1, 1, PURE | ON_NUMBERS | SCALES)                                                \
    X(ABS, "abs", 1, 1, PURE | ON_NUMBERS | SCALES)                                                \
    X(MIN, "min", 2, 2,                                                                            \
      PURE | ON_ALL | SCALES) /* the first if it is less or NaN, else the second */                \
    X(MAX, "max", 2, 2, PURE | ON_ALL | SCALES)                                                    \
    X(AND, "and", 2, 1, PURE | ON_BITS | COMMUTES)                                                 \
    X(OR, "or", 2, 1, PURE | ON_BITS | COMMUTES)                                                   \
    X(XOR, "xor", 2, 1, PURE | ON_BITS | COMMUTES)                                                 \
    X(NOT, "not", 1, 1, PURE | ON_BITS)                                                            \
    X(SHL, "shl", 2, 1, PURE | ON_INTEGERS | SCALES)                                               \
    X(SHR, "shr", 2, 1, PURE | ON_INTEGERS | SCALES)                                               \
    X(POPCOUNT, "popcount", 1, 6, PURE | ON_INTEGERS)                                              \
    X(EQ, "eq", 2, 1, PURE | ON_ALL | COMPARES | COMMUTES)                                         \
    X(NE, "ne", 2, 1, PURE | ON_ALL | COMPARES | COMMUTES)                                         \
    X(LT, "lt", 2, 1, PURE | ON_NUMBERS | COMPARES)                                                \
    X(LE, "le", 2, 1, PURE | ON_NUMBERS | COMPARES)                                                \
    X(SELECT, "select", 3, 1, PURE | SCALES)                                                       \
    X(CAST, "cast", 1, 1, PURE | SCALES)                                                           \
    X(BITCAST, "bitcast", 1, 0, PURE)     /* between types of one size, other than bool */         \
    X(FROM_HALF, "from_half", 1, 1, PURE) /* f16 to f32 */                                         \
    X(TO_HALF, "to_half", 1, 1, PURE)     /* f32 to the nearest f16 */                             \
    X(FMA, "fma", 3, 1, PURE | ON_FLOATS)                                                          \
    X(SQRT, "sqrt", 1, 6, PURE | ON_FLOATS)                                                        \
    X(FLOOR, "floor", 1, 1, PURE | ON_FLOATS)                                                      \
    X(CEIL, "ceil", 1, 1, PURE | ON_FLOATS)                                                        \
    X(ROUND, "round", 1, 1, PURE | ON_FLOATS)                                                      \
    X(TRUNC, "trunc", 1, 1, PURE | ON_FLOATS)                                                      \
    X(FMOD, "fmod", 2, 60, MATH)                                                                   \
    X(CBRT, "cbrt", 1, 60, MATH)                                                                   \
    X(POW, "pow", 2, 120, MATH)                                                                    \
    X(EXP, "exp", 1, 25, MATH)                                                                     \
    X(EXP2, "exp2", 1, 25, MATH)                                                                   \
    X(EXPM1, "expm1", 1, 60, MATH)                                                                 \
    X(LOG, "log", 1, 30, MATH)                                                                     \
    X(LOG2, "log2", 1, 30, MATH)                                                                   \
    X(LOG10, "log10", 1, 50, MATH)                                                                 \
    X(LOG1P, "log1p", 1, 50, MATH)                                                                 \
    X(SIN, "sin", 1, 30, MATH)                                                                     \
    X(COS, "cos", 1, 30, MATH)                                                                     \
    X(TAN, "tan", 1, 40, MATH)                                                                     \
    X(ASIN, "asin", 1, 30, MATH)                                                                   \
    X(ACOS, "acos", 1, 30, MATH)                                                                   \
    X(ATAN, "atan", 1, 30, MATH)                                                                   \
    X(ATAN2, "atan2", 2, 50, MATH)                                                                 \
    X(SINH, "sinh", 1, 50, MATH)                                                                   \
    X(COSH, "cosh", 1, 50, MATH)                                                                   \
    X(TANH, "tanh", 1, 50, MATH)                                                                   \
    X(ASINH, "asinh", 1, 120, MATH)                                                                \
    X(ACOSH, "acosh", 1, 120, MATH)                                                                \
    X(ATANH, "atanh", 1, 120, MATH)                                                                \
    X(HYPOT, "hypot", 2, 50, MATH)                                                                 \
    X(ERF, "erf", 1, 80, MATH)                                                                     \
    X(VARIABLE, "variable", VARIOUS, 0, 0) /* starts as its argument, or as zero without one */    \
    X(GET, "get", 0, 0, VALUE)             /* the variable `target` */                             \
    X(SET, "set", 1, 0, 0)                                                                         \
    X(LOCAL, "local", 0, 1, 0)                    /* zeroes the local `array` */                   \
    X(LOAD, "load", VARIOUS, 1, VALUE | ACCESSES) /* indices, then a fill value for each axis */   \
    X(STORE, "store", VARIOUS, 1, ACCESSES)       /* to a local: indices, then the value */        \
    X(EMIT, "emit", VARIOUS, 8, ACCESSES)         /* to a collector: indices, then the value */    \
    X(OUTPUT, "output", VARIOUS, 1, 0) /* the value, then its index on each axis of components */  \
    X(ASSERT, "assert", VARIOUS, 1, 0) /* the condition, then the values in its `text` */          \
    X(IF, "if", 1, 2, NESTS)                                                                       \
    X(BLOCK, "block", 0, 0, NESTS)               /* something to exit from */                      \
    X(LOOP, "loop", 0, 1, NESTS | REPEATS)       /* until an exit */                               \
    X(FOR, "for", 3, 1, NESTS | REPEATS | VALUE) /* start, end, step; yields the counter */        \
    X(EXIT, "exit", 0, 1, 0)                     /* to just after the block or loop `target` */    \
    X(CALL, "call", VARIOUS, 0, PLANS)           /* the scalar arguments */                        \
    X(MOVE, "move", 0, 0, PLANS)                 /* assigns one array to another */                \
    X(RELEASE, "release", 0, 0, PLANS)           /* the arrays read are dead */                    \
    X(SITE, "site", 0, 0, PLANS)                 /* the start of a statement: see ir/site.h */     \
    X(ZEROS, "zeros", VARIOUS, 0, PLANS)         /* the extents */                                 \
    X(SCAN, "scan", 0, 0, PLANS)                                                                   \
    X(SLICE, "slice", VARIOUS, 0, PLANS)         /* the leading indices */                         \
    X(SET_SLICE, "set_slice", VARIOUS, 0, PLANS) /* those, then a scalar or a second array */      \
    X(PRINT, "print", VARIOUS, 0, PLANS)         /* the values in its `text` */                    \
    X(FAIL, "fail", VARIOUS, 0, PLANS)           /* likewise, as the run's error */                \
    X(APPEND, "append", VARIOUS, 0, PLANS)       /* a scalar or an array, to result `number` */

#define OP_NAME(name, ...) OP_##name,
typedef enum Op { OPS(OP_NAME) OP_COUNT } Op;
#undef OP_NAME

typedef struct OpInfo {
    const char *name;
    int arity, cost;
    unsigned traits;
} OpInfo;

extern const OpInfo OP_INFO[OP_COUNT];

static inline bool op_is(Op op, unsigned traits) {
    return (OP_INFO[op].traits & traits) == traits;
}

bool op_accepts(Op op, Type operand);

/* Whether an operation with an integer result wraps or saturates. `operand` is the first
 * argument's type. */
bool op_overflows(Op op, Type result, Type operand, const Scalar *arguments);
