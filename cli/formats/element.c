/* Decoding, converting and printing single numbers. */
#include "cli/formats/element.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

typedef union Element {
    unsigned char bytes[16];
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    long double extended;
} Element;

Encoding encoding_of(lk_type type) {
    static const Encoding encodings[] = {
        [LK_F32] = {.kind = 'f', .size = 4},  [LK_F64] = {.kind = 'f', .size = 8},
        [LK_I32] = {.kind = 'i', .size = 4},  [LK_U32] = {.kind = 'u', .size = 4},
        [LK_I64] = {.kind = 'i', .size = 8},  [LK_U8] = {.kind = 'u', .size = 1},
        [LK_BOOL] = {.kind = 'b', .size = 1}, [LK_I8] = {.kind = 'i', .size = 1},
        [LK_I16] = {.kind = 'i', .size = 2},  [LK_U16] = {.kind = 'u', .size = 2},
        [LK_U64] = {.kind = 'u', .size = 8},  [LK_F16] = {.kind = 'f', .size = 2},
        [LK_C64] = {.kind = 'c', .size = 8},  [LK_C128] = {.kind = 'c', .size = 16},
    };
    return encodings[type];
}

bool encoding_is_known(Encoding encoding) {
    int size = encoding.size;
    bool plain = size == 2 || size == 4 || size == 8;
    switch (encoding.kind) {
    case 'b': return size == 1;
    case 'i':
    case 'u': return plain || size == 1;
    case 'f': return plain || size == sizeof(long double);
    case 'c': return size == 8 || size == 16 || size == 2 * sizeof(long double);
    default: return false;
    }
}

Encoding encoding_of_parts(Encoding encoding) {
    return encoding.kind == 'c' ? (Encoding){'f', encoding.size / 2, encoding.swapped} : encoding;
}

bool encoding_is(Encoding encoding, lk_type type) {
    Encoding own = encoding_of(type);
    return encoding.kind == own.kind && encoding.size == own.size;
}

NumberText encoding_name(Encoding encoding) {
    NumberText name = {"bool"};
    if (encoding.kind != 'b')
        snprintf(name.text, sizeof name.text, "%c%d", encoding.kind, encoding.size * 8);
    return name;
}

static float decode_half(unsigned bits) {
    int exponent = (int)(bits >> 10) & 31;
    float fraction = (float)(bits & 1023), magnitude = fraction != 0 ? NAN : INFINITY;
    if (exponent == 0)
        magnitude = ldexpf(fraction, -24);
    else if (exponent < 31)
        magnitude = ldexpf(fraction + 1024, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static long double decode_float(const Element *element, int size) {
    switch (size) {
    case 2: return decode_half(element->u16);
    case 4: return element->f32;
    case 8: return element->f64;
    default: return element->extended;
    }
}

static long double decode_integer(const Element *element, int size, bool is_signed) {
    switch (size) {
    case 1: return is_signed ? (long double)element->i8 : element->u8;
    case 2: return is_signed ? (long double)element->i16 : element->u16;
    case 4: return is_signed ? (long double)element->i32 : element->u32;
    default: return is_signed ? (long double)element->i64 : element->u64;
    }
}

long double element_decode(Encoding encoding, const void *bytes) {
    Element element = {0};
    encoding = encoding_of_parts(encoding);
    if (encoding.swapped)
        for (int i = 0; i < encoding.size; i++)
            element.bytes[i] = ((const unsigned char *)bytes)[encoding.size - 1 - i];
    else
        memcpy(element.bytes, bytes, (size_t)encoding.size);
    if (encoding.kind == 'b')
        return element.u8 != 0;
    return encoding.kind == 'f' ? decode_float(&element, encoding.size)
                                : decode_integer(&element, encoding.size, encoding.kind == 'i');
}

static bool float_survives(long double value, char from, long double stored) {
    return from == 'f' ? isfinite(stored) || !isfinite(value) : stored == value;
}

static bool is_whole_in(long double value, long double low, long double high) {
    return value >= low && value <= high && rintl(value) == value;
}

long double element_decode_imaginary(Encoding encoding, const void *bytes) {
    return encoding.kind == 'c' ? element_decode(encoding, (const char *)bytes + encoding.size / 2)
                                : 0;
}

/* A significand that rounds up to the next power of two carries into the exponent. */
static uint16_t encode_half(long double value) {
    enum { INFINITE = 0x7C00, QUIET_NAN = 0x7E00, SIGN = 0x8000 };
    if (isnan(value))
        return QUIET_NAN;
    long double magnitude = fminl(fabsl(value), 0x1p16L);
    int exponent = magnitude < 0x1p-14L ? -14 : ilogbl(magnitude);
    long bits = (exponent + 14) * 1024L + lrintl(ldexpl(magnitude, 10 - exponent));
    return (uint16_t)((bits < INFINITE ? bits : INFINITE) | (signbit(value) ? SIGN : 0));
}

static bool store_float(long double value, char from, int size, Element *element) {
    if (size == 2)
        element->u16 = encode_half(value);
    else if (size == 4)
        element->f32 = (float)value;
    else
        element->f64 = (double)value;
    return float_survives(value, from, decode_float(element, size));
}

static bool store_integer(long double value, Encoding encoding, Element *element) {
    long double count =
        encoding.kind == 'b' ? 2 : 0x1p64L / (long double)(UINT64_C(1) << (64 - 8 * encoding.size));
    long double least = encoding.kind == 'i' ? -count / 2 : 0;
    if (!is_whole_in(value, least, least + (count - 1)))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    switch (encoding.size) {
    case 1: element->u8 = (uint8_t)bits; break;
    case 2: element->u16 = (uint16_t)bits; break;
    case 4: element->u32 = (uint32_t)bits; break;
    default: element->u64 = bits;
    }
    return true;
}

bool element_store(long double value, char from, lk_type type, void *element) {
    Encoding encoding = encoding_of_parts(encoding_of(type));
    Element stored = {0};
    bool survives = encoding.kind == 'f' ? store_float(value, from, encoding.size, &stored)
                                         : store_integer(value, encoding, &stored);
    memcpy(element, stored.bytes, (size_t)encoding_of(type).size);
    return survives;
}

bool element_store_imaginary(long double value, lk_type type, void *element) {
    lk_type part = type == LK_C64 ? LK_F32 : LK_F64;
    return element_store(value, 'f', part, (char *)element + encoding_of(part).size);
}

static long double read_back(const char *text, int size) {
    if (size <= 4)
        return strtof(text, NULL);
    return size == 8 ? strtod(text, NULL) : strtold(text, NULL);
}

NumberText element_text(long double value, Encoding encoding) {
    if (encoding.kind == 'b')
        return value != 0 ? (NumberText){"true"} : (NumberText){"false"};
    NumberText shown = {"nan"};
    if (encoding.kind != 'f')
        snprintf(shown.text, sizeof shown.text, "%.0Lf", value);
    else if (!isnan(value))
        for (int digits = FLT_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
            snprintf(shown.text, sizeof shown.text, "%.*Lg", digits, value);
            if (read_back(shown.text, encoding.size) == value)
                break;
        }
    return shown;
}
