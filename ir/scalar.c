#include "ir/scalar.h"

#include <math.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

static Scalar saturate(Type to, double value) {
    int64_t low = TYPE_INFO[to].lowest, high = TYPE_INFO[to].highest;
    if (isnan(value))
        return (Scalar){0};
    return (Scalar){value <= (double)low ? low : value >= (double)high ? high : (int64_t)value};
}

Scalar scalar_cast(Type to, Type from, Scalar value) {
    if (to == from)
        return value;
    if (to == LK_F32)
        return scalar_f32(from == LK_F64 ? (float)value.f64 : (float)value.whole);
    if (to == LK_F64)
        return (Scalar){.f64 = scalar_to_double(from, value)};
    if (to == LK_BOOL)
        return (Scalar){scalar_to_double(from, value) != 0};
    return type_is_float(from) ? saturate(to, scalar_to_double(from, value))
                               : scalar_wrap(to, (uint64_t)value.whole);
}

Scalar scalar_load(Type type, const void *element) {
    uint64_t bits = type_size(type) == 1 ? *(const uint8_t *)element : 0;
    if (type_size(type) == 4)
        memcpy(&bits, element, 4);
    else if (type_size(type) == 8)
        memcpy(&bits, element, 8);
    return type_is_integer(type) ? scalar_wrap(type, bits)
                                 : (Scalar){type == LK_BOOL ? bits != 0 : (int64_t)bits};
}

void scalar_store(Type type, void *element, Scalar value) {
    /* Every target is little-endian, so the low bytes come first. */
    switch (type_size(type)) {
    case 1: memcpy(element, &value, 1); break;
    case 4: memcpy(element, &value, 4); break;
    default: memcpy(element, &value, 8);
    }
}

#if defined(__x86_64__)

enum { MODE_IEEE = 0x1F80, MODE_FLUSH = 0x8040, MODE_STICKY_FLAGS = 0x3F };

static FloatMode read_mode(void) {
    return _mm_getcsr();
}

static void write_mode(FloatMode mode) {
    _mm_setcsr((unsigned)mode);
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

bool math_has_fma(void) {
    return true;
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
