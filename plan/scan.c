#include "plan/scan.h"

#include <stddef.h>

#include "base/numbers.h"

/* Returns the block's own total, and stores the sums if there is somewhere to put them. */
#define SCAN(Element, read, Partial, Sum, field)                                                   \
    do {                                                                                           \
        const Element *in = from;                                                                  \
        __typeof__(Sum) *out = into;                                                               \
        Partial base = (Partial)carry.field, sum = 0;                                              \
        for (int64_t i = 0; i < count && !out; i++)                                                \
            sum += (read);                                                                         \
        for (int64_t i = 0; i < count && out; i++) {                                               \
            sum += (read);                                                                         \
            out[i] = (Sum)(base + sum);                                                            \
        }                                                                                          \
        total.field = (__typeof__(total.field))sum;                                                \
    } while (0)

static Scalar scan_block(Type type, const void *from, void *into, int64_t count, Scalar carry) {
    Scalar total = {0};
    switch (type) {
    case LK_F32: SCAN(float, in[i], double, float, f64); break;
    case LK_F64: SCAN(double, in[i], double, double, f64); break;
    case LK_I64: SCAN(uint64_t, in[i], uint64_t, uint64_t, whole); break;
    case LK_U8: SCAN(uint8_t, in[i], uint32_t, uint32_t, whole); break;
    case LK_BOOL: SCAN(uint8_t, in[i] != 0, uint32_t, uint32_t, whole); break;
    default: SCAN(uint32_t, in[i], uint32_t, uint32_t, whole);
    }
    return total;
}

Scalar scan_block_total(Type type, const void *from, int64_t count) {
    return scan_block(type, from, NULL, count, (Scalar){0});
}

Scalar scan_carry(Type type, Scalar carry, Scalar total) {
    return type_is_float(type) ? (Scalar){.f64 = carry.f64 + total.f64}
                               : scalar_wrap(LK_I64, (uint64_t)carry.whole + (uint64_t)total.whole);
}

Scalar scan_row(Type type, const void *from, void *into, int64_t count, Scalar carry) {
    int64_t size = type_size(type);
    for (int64_t at = 0; at < count; at += SCAN_BLOCK) {
        Scalar total =
            scan_block(type, (const char *)from + at * size, (char *)into + at * most(size, 4),
                       least(SCAN_BLOCK, count - at), carry);
        carry = scan_carry(type, carry, total);
    }
    return carry;
}
