#include "ir/exact_sum.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { TERMS_BETWEEN_CARRIES = 1 << 16 };

static void carry(ExactSum *sum) {
    for (int i = 0; i < EXACT_SUM_DIGITS - 1; i++) {
        sum->digits[i + 1] += sum->digits[i] >> 32;
        sum->digits[i] &= UINT32_MAX;
    }
    sum->terms = 1;
}

void exact_sum_add(ExactSum *sum, double term) {
    if (!isfinite(term)) {
        ++*(isnan(term) ? &sum->nans
            : term > 0  ? &sum->positive_infinities
                        : &sum->negative_infinities);
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7FF);
    uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
    int position = exponent - (exponent != 0);
    unsigned __int128 shifted = (unsigned __int128)mantissa << position % 32;
    int64_t sign = -(int64_t)(bits >> 63), *digits = &sum->digits[position / 32];
    digits[0] += ((uint32_t)shifted ^ sign) - sign;
    digits[1] += ((uint32_t)(shifted >> 32) ^ sign) - sign;
    digits[2] += ((uint32_t)(shifted >> 64) ^ sign) - sign;
    if (++sum->terms >= TERMS_BETWEEN_CARRIES)
        carry(sum);
}

void exact_sum_merge(ExactSum *sum, const ExactSum *other) {
    for (int i = 0; i < EXACT_SUM_DIGITS; i++)
        sum->digits[i] += other->digits[i];
    sum->positive_infinities += other->positive_infinities;
    sum->negative_infinities += other->negative_infinities;
    sum->nans += other->nans;
    sum->terms += other->terms;
    if (sum->terms >= TERMS_BETWEEN_CARRIES)
        carry(sum);
}

double exact_sum_value(const ExactSum *sum) {
    if (sum->nans || (sum->positive_infinities && sum->negative_infinities))
        return NAN;
    if (sum->positive_infinities || sum->negative_infinities)
        return sum->positive_infinities ? INFINITY : -INFINITY;

    ExactSum size = *sum;
    carry(&size);
    bool negative = size.digits[EXACT_SUM_DIGITS - 1] < 0;
    if (negative) {
        for (int i = 0; i < EXACT_SUM_DIGITS; i++)
            size.digits[i] = -size.digits[i];
        carry(&size);
    }
    int top = EXACT_SUM_DIGITS - 1;
    while (top > 2 && size.digits[top] == 0)
        top--;
    unsigned __int128 leading = 0;
    for (int i = top; i > top - 3; i--)
        leading = leading << 32 | (uint64_t)size.digits[i];
    double value = ldexp((double)leading, 32 * (top - 2) - 1074);
    return negative ? -value : value;
}
