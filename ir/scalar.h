/* Scalar types and values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lockstep.h"

typedef lk_type Type;

enum { TYPE_COUNT = LK_BOOL + 1 };

/* Integers and booleans are held in `whole`, extended by their type's sign. Unused bytes are zero,
 * so two values are the same exactly when their `whole` is. */
typedef union Scalar {
    int64_t whole;
    float f32;
    double f64;
} Scalar;

const char *type_name(Type type);

static inline int type_size(Type type) {
    return type == LK_F64 || type == LK_I64 ? 8 : type == LK_U8 || type == LK_BOOL ? 1 : 4;
}

static inline bool type_is_float(Type type) {
    return type == LK_F32 || type == LK_F64;
}

static inline bool type_is_integer(Type type) {
    return !type_is_float(type) && type != LK_BOOL;
}

static inline bool type_is_signed(Type type) {
    return type == LK_I32 || type == LK_I64;
}

static inline Scalar scalar_f32(float value) {
    Scalar scalar = {0};
    scalar.f32 = value;
    return scalar;
}

/* An integer or boolean of `type`, wrapped into its range. */
static inline Scalar scalar_wrap(Type type, uint64_t bits) {
    switch (type) {
    case LK_I32: return (Scalar){(int32_t)bits};
    case LK_U32: return (Scalar){(uint32_t)bits};
    case LK_U8: return (Scalar){(uint8_t)bits};
    case LK_BOOL: return (Scalar){(int64_t)(bits & 1)};
    default: return (Scalar){(int64_t)bits};
    }
}

/* Converts as a cast in the language does. */
Scalar scalar_cast(Type to, Type from, Scalar value);

static inline double scalar_to_double(Type type, Scalar value) {
    return type == LK_F32 ? value.f32 : type == LK_F64 ? value.f64 : (double)value.whole;
}

Scalar scalar_load(Type type, const void *element);
void scalar_store(Type type, void *element, Scalar value);

/* Sets this thread's floating-point mode for `math`, and returns the mode that it had. */
typedef uint64_t FloatMode;
FloatMode float_mode_enter(lk_math math);
void float_mode_restore(FloatMode mode);
