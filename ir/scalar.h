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

typedef enum TypeKind { KIND_FLOAT, KIND_SIGNED, KIND_UNSIGNED, KIND_BOOL } TypeKind;

typedef struct TypeInfo {
    const char *name;
    TypeKind kind;
    int size;       /* in bytes */
    int64_t lowest; /* of a whole type, with `highest` */
    int64_t highest;
    Type sum; /* of a sum or scan of its elements */
} TypeInfo;

/* The one type table. It is here so that a row's facts fold where the type is a constant. */
static const TypeInfo TYPE_INFO[TYPE_COUNT] = {
    [LK_F32] = {"f32", KIND_FLOAT, 4, .sum = LK_F32},
    [LK_F64] = {"f64", KIND_FLOAT, 8, .sum = LK_F64},
    [LK_I32] = {"i32", KIND_SIGNED, 4, INT32_MIN, INT32_MAX, LK_I32},
    [LK_U32] = {"u32", KIND_UNSIGNED, 4, 0, UINT32_MAX, LK_U32},
    [LK_I64] = {"i64", KIND_SIGNED, 8, INT64_MIN, INT64_MAX, LK_I64},
    [LK_U8] = {"u8", KIND_UNSIGNED, 1, 0, UINT8_MAX, LK_I32},
    [LK_BOOL] = {"bool", KIND_BOOL, 1, 0, 1, LK_I32},
};

static inline const char *type_name(Type type) {
    return TYPE_INFO[type].name;
}

static inline int type_size(Type type) {
    return TYPE_INFO[type].size;
}

static inline bool type_is_float(Type type) {
    return TYPE_INFO[type].kind == KIND_FLOAT;
}

static inline bool type_is_signed(Type type) {
    return TYPE_INFO[type].kind == KIND_SIGNED;
}

static inline bool type_is_integer(Type type) {
    return type_is_signed(type) || TYPE_INFO[type].kind == KIND_UNSIGNED;
}

static inline Type sum_type(Type element) {
    return TYPE_INFO[element].sum;
}

static inline Scalar scalar_f32(float value) {
    Scalar scalar = {0};
    scalar.f32 = value;
    return scalar;
}

/* An integer or boolean of `type`, wrapped into its range. */
static inline Scalar scalar_wrap(Type type, uint64_t bits) {
    uint64_t lowest = (uint64_t)TYPE_INFO[type].lowest;
    return (Scalar){
        (int64_t)(((bits - lowest) & ((uint64_t)TYPE_INFO[type].highest - lowest)) + lowest)};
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

/* Whether this processor has fused multiply-add, on its vectors too. */
bool math_has_fma(void);
