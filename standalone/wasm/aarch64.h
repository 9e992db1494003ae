/* What the C from tools/translate_sleef.py is written in: the meaning of those of AArch64's
 * instructions that are more than an operator. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "standalone/wasm/fused.h"

#define INLINE static inline __attribute__((always_inline, unused))

enum { NEGATIVE = 8, ZERO = 4, CARRY = 2, OVERFLOW = 1 };

INLINE float f32_of(uint64_t bits) {
    return ((union {
               uint32_t bits;
               float real;
           }){(uint32_t)bits})
        .real;
}

INLINE double f64_of(uint64_t bits) {
    return ((union {
               uint64_t bits;
               double real;
           }){bits})
        .real;
}

INLINE uint64_t bits_of_f32(float real) {
    return ((union {
               float real;
               uint32_t bits;
           }){real})
        .bits;
}

INLINE uint64_t bits_of_f64(double real) {
    return ((union {
               double real;
               uint64_t bits;
           }){real})
        .bits;
}

INLINE int flags_of_reals(double a, double b) {
    return (a < b) * NEGATIVE | (a == b) * ZERO | !(a < b) * CARRY | isunordered(a, b) * OVERFLOW;
}

/* The operands of these two have been moved up to the top of 64 bits. */

INLINE int flags_of_bits(uint64_t bits) {
    return ((int64_t)bits < 0) * NEGATIVE | (bits == 0) * ZERO;
}

INLINE int flags_of_difference(uint64_t a, uint64_t b) {
    return flags_of_bits(a - b) | (a >= b) * CARRY | ((int64_t)((a ^ b) & (a ^ (a - b))) < 0);
}

/* It saturates, and makes zero of a NaN. */
INLINE uint32_t truncate_to_i32(double real) {
    return (uint32_t)__builtin_wasm_trunc_saturate_s_i32_f64(real);
}

INLINE uint64_t load(const uint8_t *address, size_t bytes) {
    uint64_t bits = 0;
    memcpy(&bits, address, bytes);
    return bits;
}
