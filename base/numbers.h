/* Small integer helpers. Divisors and multiples are positive. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamped(int64_t value, int64_t low, int64_t high) {
    return least(most(value, low), high);
}

static inline int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t floor_modulo(int64_t a, int64_t b) {
    return a - floor_divide(a, b) * b;
}

static inline int64_t ceiling_divide(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}

static inline int64_t round_down(int64_t value, int64_t multiple) {
    return floor_divide(value, multiple) * multiple;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return ceiling_divide(value, multiple) * multiple;
}

/* The product of two counts, held at a size that no machine has instead of overflowing. */
static inline int64_t capped_product(int64_t a, int64_t b) {
    const int64_t cap = INT64_C(1) << 56;
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? cap : least(product, cap);
}
