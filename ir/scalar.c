#include "ir/scalar.h"

#include <math.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* A NaN becomes a quiet one, as it does in the processors' conversions. */
float half_to_float(Scalar half) {
    int exponent = (int)(half.whole >> 10 & 31), fraction = (int)(half.whole & 1023);
    float size =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    if (exponent == 31)
        size = (Scalar){0x7F800000 | fraction << 13 | (fraction != 0) << 22}.f32;
    return half.whole >> 15 ? -size : size;
}

/* Adding the number of units to the exponent's bits carries into them where it should. */
static Scalar round_to_half(double value) {
    int64_t sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return (Scalar){sign | 0x7E00 | ((Scalar){.f64 = value}.whole >> 42 & 1023)};
    if (fabs(value) >= 65520)
        return (Scalar){sign | 0x7C00};
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    int64_t units = (int64_t)rint(ldexp(fabs(value), 10 - exponent));
    return (Scalar){sign | (((int64_t)(exponent + 14) << 10) + units)};
}

static Scalar saturate(Type to, double value) {
    Scalar low = {TYPE_INFO[to].lowest}, high = {TYPE_INFO[to].highest};
    if (isnan(value))
        return (Scalar){0};
    return value <= scalar_to_double(to, low)    ? low
           : value >= scalar_to_double(to, high) ? high
           : to == LK_U64                        ? (Scalar){(int64_t)(uint64_t)value}
                                                 : (Scalar){(int64_t)value};
}

Scalar scalar_cast(Type to, Type from, Scalar value) {
    if (to == from)
        return value;
    if (from == LK_F16)
        return scalar_cast(to, LK_F32, scalar_f32(half_to_float(value)));
    if (to == LK_F16)
        return round_to_half(scalar_to_double(from, value));
    if (to == LK_F32)
        return scalar_f32(from == LK_F64   ? (float)value.f64
                          : from == LK_U64 ? (float)(uint64_t)value.whole
                                           : (float)value.whole);
    if (to == LK_F64)
        return (Scalar){.f64 = scalar_to_double(from, value)};
    if (to == LK_BOOL)
        return (Scalar){scalar_to_double(from, value) != 0};
    return type_is_float(from) ? saturate(to, scalar_to_double(from, value))
                               : scalar_wrap(to, (uint64_t)value.whole);
}

/* Every target is little-endian, so the low bytes come first. Each size is spelt out, so that it is
 * one move. */
static void copy_element(void *to, const void *from, int size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8);
    }
}

Scalar scalar_load(Type type, const void *element) {
    uint64_t bits = 0;
    copy_element(&bits, element, type_size(type));
    return type_is_integer(type) ? scalar_wrap(type, bits)
                                 : (Scalar){type == LK_BOOL ? bits != 0 : (int64_t)bits};
}

void scalar_store(Type type, void *element, Scalar value) {
    copy_element(element, &value, type_size(type));
}

#if defined(__x86_64__)

enum { MODE_IEEE = 0x1F80, MODE_FLUSH = 0x8040, MODE_STICKY_FLAGS = 0x3F };

static FloatMode read_mode(void) {
    return _mm_getcsr();
}

static void write_mode(FloatMode mode) {
    _mm_setcsr((unsigned)mode);
}

unsigned float_exceptions_take(void) {
    enum { INVALID = 1, DIVIDE_AND_OVERFLOW = 4 | 8 };
    unsigned status = _mm_getcsr(), raised = status & (INVALID | DIVIDE_AND_OVERFLOW);
    if (raised)
        _mm_setcsr(status ^ raised);
    return (raised & INVALID) | raised >> 1;
}

bool math_has_fma(void) {
    return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2");
}

#elif defined(__aarch64__)

enum { MODE_IEEE = 0, MODE_FLUSH = 1 << 24, MODE_STICKY_FLAGS = 0 };

static FloatMode read_mode(void) {
    FloatMode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void write_mode(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

unsigned float_exceptions_take(void) {
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status));
    unsigned raised = status & (LK_FLOAT_INVALID | LK_FLOAT_DIVIDE_BY_ZERO | LK_FLOAT_OVERFLOW);
    if (raised)
        __asm__ volatile("msr fpsr, %0" : : "r"(status ^ raised));
    return raised;
}

bool math_has_fma(void) {
    return true;
}

#elif defined(__wasm__)

/* It has one mode, and an export for it has only strict math. */
enum { MODE_IEEE = 0, MODE_FLUSH = 0, MODE_STICKY_FLAGS = 0 };

static FloatMode read_mode(void) {
    return MODE_IEEE;
}

static void write_mode(FloatMode mode) {
    (void)mode;
}

unsigned float_exceptions_take(void) {
    return 0;
}

bool math_has_fma(void) {
    return false;
}

#else
#error "Lockstep runs on x86-64 and AArch64"
#endif

FloatMode float_mode_enter(lk_math math) {
    FloatMode before = read_mode();
    FloatMode wanted =
        (before & MODE_STICKY_FLAGS) | MODE_IEEE | (math == LK_MATH_FAST ? MODE_FLUSH : 0);
    if (wanted != before)
        write_mode(wanted);
    return before;
}

void float_mode_restore(FloatMode mode) {
    if (read_mode() != mode)
        write_mode(mode);
}
