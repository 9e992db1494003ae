#include "backends/reference/scan.h"

#include <stddef.h>

#include "base/numbers.h"

/* Each leaves the block's own total, and stores the sums if there is somewhere to put them. */

#define SCAN_FLOATS(Real)                                                                          \
    do {                                                                                           \
        const Real *in = from;                                                                     \
        __typeof__(Real) *out = into;                                                              \
        double sum = 0;                                                                            \
        for (int64_t i = 0; i < count && !out; i++)                                                \
            sum += in[i];                                                                          \
        for (int64_t i = 0; i < count && out; i++) {                                               \
            sum += in[i];                                                                          \
            out[i] = (Real)(carry.f64 + sum);                                                      \
        }                                                                                          \
        total->f64 = sum;                                                                          \
    } while (0)

/* Totals and carries wrap. The first sum that does not fit is still seen, as all before it do. */
#define SCAN_INTEGERS(Element, read, Sum)                                                          \
    do {                                                                                           \
        const Element *in = from;                                                                  \
        __typeof__(Sum) *out = into, sum = (Sum)carry.whole;                                       \
        for (int64_t i = 0; i < count && !out; i++)                                                \
            __builtin_add_overflow(sum, (Sum)(read), &sum);                                        \
        for (int64_t i = 0; i < count && out; i++) {                                               \
            wraps |= __builtin_add_overflow(sum, (Sum)(read), &sum);                               \
            out[i] = sum;                                                                          \
        }                                                                                          \
        total->whole = (int64_t)((uint64_t)sum - (uint64_t)carry.whole);                           \
    } while (0)

static bool scan_block(Type type, const void *from, void *into, int64_t count, Scalar carry,
                       Scalar *total) {
    bool wraps = false;
    switch (type) {
    case LK_F32: SCAN_FLOATS(float); break;
    case LK_F64: SCAN_FLOATS(double); break;
    case LK_I32: SCAN_INTEGERS(int32_t, in[i], int32_t); break;
    case LK_U32: SCAN_INTEGERS(uint32_t, in[i], uint32_t); break;
    case LK_I64: SCAN_INTEGERS(int64_t, in[i], int64_t); break;
    case LK_U8: SCAN_INTEGERS(uint8_t, in[i], int32_t); break;
    case LK_BOOL: SCAN_INTEGERS(uint8_t, in[i] != 0, int32_t); break;
    default: SCAN_INTEGERS(uint64_t, in[i], uint64_t); /* the checker widens the other types */
    }
    return !wraps || type == LK_U32;
}

Scalar scan_block_total(Type type, const void *from, int64_t count) {
    Scalar total = {0};
    scan_block(type, from, NULL, count, (Scalar){0}, &total);
    return total;
}

Scalar scan_carry(Type type, Scalar carry, Scalar total) {
    return type_is_float(type) ? (Scalar){.f64 = carry.f64 + total.f64}
                               : scalar_wrap(LK_I64, (uint64_t)carry.whole + (uint64_t)total.whole);
}

bool scan_row(Type type, const void *from, void *into, int64_t count, Scalar carry) {
    int64_t size = type_size(type);
    bool fits = true;
    for (int64_t at = 0; at < count; at += SCAN_BLOCK) {
        Scalar total = {0};
        fits &= scan_block(type, (const char *)from + at * size, (char *)into + at * most(size, 4),
                           least(SCAN_BLOCK, count - at), carry, &total);
        carry = scan_carry(type, carry, total);
    }
    return fits;
}
