/* Both follow Boldo and Melquiond (2008): a sum that is rounded to odd can be rounded again without
 * harm. */
#include "standalone/wasm/fused.h"

#include <math.h>
#include <stdint.h>

typedef struct Pair {
    double high, low;
} Pair;

static inline Pair exact_sum(double a, double b) {
    double sum = a + b, from_b = sum - a;
    return (Pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

static inline Pair halves_of(double a) {
    double scaled = a * (0x1p27 + 1), high = scaled - (scaled - a);
    return (Pair){high, a - high};
}

static inline Pair exact_product(double a, double b) {
    Pair x = halves_of(a), y = halves_of(b);
    double product = a * b;
    return (Pair){product,
                  x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

static inline double sum_to_odd(double a, double b) {
    union {
        Pair real;
        int64_t bits[2];
    } sum = {exact_sum(a, b)};
    int64_t is_inexact = fabs(sum.real.low) > 0; /* an infinite sum leaves a NaN there */
    int64_t was_rounded_outward = is_inexact & ((sum.bits[0] ^ sum.bits[1]) < 0);
    sum.bits[0] = (sum.bits[0] - was_rounded_outward) | is_inexact;
    return sum.real.high;
}

float fmaf(float a, float b, float c) {
    return (float)sum_to_odd((double)a * b, c);
}

double fused_f64(double a, double b, double c) {
    if (a == 0 || b == 0)
        return a * b + c;
    Pair product = exact_product(a, b);
    if (!(fabs(product.high) > 0x1p-900 &&
          fabs(a) + fabs(b) + fabs(c) + fabs(product.high) < 0x1p900))
        return fma(a, b, c);
    Pair sum = exact_sum(c, product.high);
    return sum.high + sum_to_odd(sum.low, product.low);
}
