#include "ir/math.h"

#include <float.h>
#include <math.h>

#include "ir/short_form.h"

_Thread_local bool math_was_evaluated[OP_COUNT][2];

const MathRange *math_range(Op op, Type type) {
    static const MathRange RANGES[OP_COUNT][2] = {
        [OP_FMOD] = {{.low = 0x1p-60, .high = 0x1p60}, {.low = 0x1p-480, .high = 0x1p480}},
        [OP_HYPOT] = {{.low = 0x1p-90, .high = 0x1p110, .of_larger = true},
                      {.low = 0x1p-960, .high = 0x1p990, .of_larger = true}},
        [OP_POW] = {{.high = 0x1p126, .of_result = true}, {.high = 0x1p1022, .of_result = true}},
        [OP_LOG1P] = {{0x1p-25, .high = 0x1p120}, {0x1p-54, .high = 0x1p1000}},
        [OP_SINH] = {{0x1p-12, .high = 88}, {0x1p-27, .high = 709}},
        [OP_COSH] = {{.high = 88}, {.high = 709}},
        [OP_TAN] = {{.identity_below = 0}, {.identity_below = 0x1p-27}},
        [OP_TANH] = {{.identity_below = 0x1p-12}, {.identity_below = 0x1p-27}},
        [OP_ASINH] = {{.identity_below = 0x1p-12}, {.identity_below = 0x1p-27}},
        [OP_ATANH] = {{.identity_below = 0x1p-12}, {.identity_below = 0x1p-27}},
        [OP_ERF] = {{.low = 0x1p-95}, {.low = 0x1p-900}},
    };
    return &RANGES[op][type == LK_F64];
}

static long double evaluate_wide(Op op, long double a, long double b) {
    switch (op) {
    case OP_FMOD: return fmodl(a, b);
    case OP_HYPOT: return hypotl(a, b);
    case OP_POW: return powl(a, b);
    case OP_LOG1P: return log1pl(a);
    case OP_SINH: return sinhl(a);
    case OP_COSH: return coshl(a);
    default: return erfl(a);
    }
}

/* A long double is not flushed by the thread's floating-point mode. */
static long double flushed(long double x, Type type, lk_math math) {
    bool is_subnormal = fabsl(x) < (type == LK_F32 ? FLT_MIN : DBL_MIN);
    return math == LK_MATH_FAST && is_subnormal ? copysignl(0, x) : x;
}

static long double widened(const void *values, int lane, Type type, lk_math math) {
    return flushed(type == LK_F32 ? ((const float *)values)[lane] : ((const double *)values)[lane],
                   type, math);
}

void math_mend_lanes(Op op, Type type, lk_math math, uint64_t rare, const void *a, const void *b,
                     void *results) {
    for (; rare; rare &= rare - 1) {
        int lane = __builtin_ctzll(rare);
        long double result =
            flushed(evaluate_wide(op, widened(a, lane, type, math), widened(b, lane, type, math)),
                    type, math);
        if (type == LK_F32)
            ((float *)results)[lane] = (float)result;
        else
            ((double *)results)[lane] = (double)result;
    }
}

static Scalar call_routine(Op op, Type type, Scalar a, Scalar b, lk_math math) {
    MathRoutine routine = math_routine(op, type, type_size(type), math);
    math_was_evaluated[op][type == LK_F64] = true;
    bool binary = OP_INFO[op].arity == 2;
    if (type == LK_F32)
        return scalar_f32(binary ? ((float (*)(float, float))routine)(a.f32, b.f32)
                                 : ((float (*)(float))routine)(a.f32));
    return (Scalar){.f64 = binary ? ((double (*)(double, double))routine)(a.f64, b.f64)
                                  : ((double (*)(double))routine)(a.f64)};
}

static double size_of(Scalar value, Type type) {
    return fabs(type == LK_F32 ? value.f32 : value.f64);
}

static bool is_rare(const MathRange *range, double size) {
    return (size > 0 && size < range->low) || (range->high && size > range->high);
}

/* jit/math.c takes the same steps. */
Scalar math_evaluate(Op op, Type type, Scalar a, Scalar b, lk_math math) {
    const ShortForm *form = short_form_of(op, type, math);
    float short_result = 0;
    if (form && short_form_evaluate(form, op, a.f32, &short_result))
        return scalar_f32(short_result);
    const MathRange *range = math_range(op, type);
    b = OP_INFO[op].arity == 2 ? b : a;
    double first = size_of(a, type), second = size_of(b, type);
    if (first > 0 && first < range->identity_below)
        return a;
    Scalar result = call_routine(op, type, a, b, math);
    if (range->of_result   ? is_rare(range, size_of(result, type))
        : range->of_larger ? is_rare(range, first > second ? first : second)
                           : is_rare(range, first) || is_rare(range, second))
        math_mend_lanes(op, type, math, 1, &a, &b, &result);
    return result;
}
