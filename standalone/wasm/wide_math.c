/* The functions that math_mend_lanes() calls, for the arguments that it gives them. WASI's work in
 * doubles, and so would round differently from the JIT's. */
#include <math.h>

static const long double LOG_OF_TWO = 0.693147180559945309417232121458176568L;
static const long double SLOPE_OF_ERF = 1.128379167095512573896158903121545172L;
static const long double TINY = 0x1p-11L, VAST_EXPONENT = 1000;

static long double exponential(long double x) {
    enum { TERMS = 24 };
    int doublings = (int)lround((double)(x / LOG_OF_TWO));
    long double rest = x - doublings * LOG_OF_TWO, sum = 1;
    for (int term = TERMS; term > 0; term--)
        sum = 1 + sum * rest / term;
    return scalbnl(sum, doublings);
}

/* One step of Newton's method doubles the digits. */
static long double logarithm(long double x) {
    long double rough = log((double)x);
    return rough + (x * exponential(-rough) - 1);
}

long double powl(long double a, long double b) {
    double rough = pow((double)a, (double)b);
    return isfinite(rough) && isfinite(a) && isfinite(b)
               ? copysignl(exponential(b * logarithm(fabsl(a))), rough)
               : rough;
}

long double log1pl(long double x) {
    return fabsl(x) < TINY      ? x - x * x / 2 + x * x * x / 3
           : x > 0 && !isinf(x) ? logarithm(1 + x)
                                : log1p((double)x);
}

long double coshl(long double x) {
    return fabsl(x) < VAST_EXPONENT ? exponential(fabsl(x)) / 2 : fabsl(x) * INFINITY;
}

long double sinhl(long double x) {
    return fabsl(x) < TINY ? x + x * x * x / 6 : copysignl(coshl(x), x);
}

long double erfl(long double x) {
    return SLOPE_OF_ERF * x;
}
