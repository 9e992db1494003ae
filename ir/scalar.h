/* Scalar types and values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lockstep.h"

typedef lk_type Type;

enum { TYPE_COUNT = LK_C128 + 1 };

/* Integers and booleans are held in `whole`, extended by their type's sign, and so are the bits of
 * an f16. Unused bytes are zero, so two values are the same exactly when their `whole` is. */
typedef union Scalar {
    int64_t whole;
    float f32;
    double f64;
} Scalar;

typedef enum TypeKind {
    KIND_FLOAT,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_BOOL,
    KIND_HALF,   /* which the IR only moves, and converts to and from f32 */
    KIND_COMPLEX /* which the IR never holds: it has the parts. See Array.is_complex. */
} TypeKind;

typedef struct TypeInfo {
    char name[8]; /* not a pointer, which each file's copy of the table would have to relocate */
    TypeKind kind;
    int size;       /* in bytes */
    int64_t lowest; /* of a whole type, with `highest`, each as a Scalar holds it */
    int64_t highest;
    Type sum;  /* of a sum or scan of its elements */
    Type part; /* of a complex type */
} TypeInfo;

/* The one type table. It is here so that a row's facts fold where the type is a constant. */
static const TypeInfo TYPE_INFO[TYPE_COUNT] = {
    [LK_F32] = {"f32", KIND_FLOAT, 4, .sum = LK_F32},
    [LK_F64] = {"f64", KIND_FLOAT, 8, .sum = LK_F64},
    [LK_I32] = {"i32", KIND_SIGNED, 4, INT32_MIN, INT32_MAX, .sum = LK_I32},
    [LK_U32] = {"u32", KIND_UNSIGNED, 4, 0, UINT32_MAX, .sum = LK_U32},
    [LK_I64] = {"i64", KIND_SIGNED, 8, INT64_MIN, INT64_MAX, .sum = LK_I64},
    [LK_U8] = {"u8", KIND_UNSIGNED, 1, 0, UINT8_MAX, .sum = LK_I32},
    [LK_BOOL] = {"bool", KIND_BOOL, 1, 0, 1, .sum = LK_I32},
    [LK_I8] = {"i8", KIND_SIGNED, 1, INT8_MIN, INT8_MAX, .sum = LK_I32},
    [LK_I16] = {"i16", KIND_SIGNED, 2, INT16_MIN, INT16_MAX, .sum = LK_I32},
    [LK_U16] = {"u16", KIND_UNSIGNED, 2, 0, UINT16_MAX, .sum = LK_I32},
    [LK_U64] = {"u64", KIND_UNSIGNED, 8, 0, -1, .sum = LK_U64},
    [LK_F16] = {"f16", KIND_HALF, 2, 0, UINT16_MAX, .sum = LK_F16},
    [LK_C64] = {"c64", KIND_COMPLEX, 8, .sum = LK_C64, .part = LK_F32},
    [LK_C128] = {"c128", KIND_COMPLEX, 16, .sum = LK_C128, .part = LK_F64},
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

static inline bool type_is_complex(Type type) {
    return TYPE_INFO[type].kind == KIND_COMPLEX;
}

/* The type of a complex one's parts; or else the type itself. */
static inline Type part_type(Type type) {
    return type_is_complex(type) ? TYPE_INFO[type].part : type;
}

static inline Type complex_type(Type part) {
    return part == LK_F32 ? LK_C64 : LK_C128;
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

float half_to_float(Scalar half);

static inline double scalar_to_double(Type type, Scalar value) {
    switch (type) {
    case LK_F32: return value.f32;
    case LK_F64: return value.f64;
    case LK_F16: return half_to_float(value);
    case LK_U64: return (double)(uint64_t)value.whole;
    default: return (double)value.whole;
    }
}

Scalar scalar_load(Type type, const void *element);
void scalar_store(Type type, void *element, Scalar value);

/* Sets this thread's floating-point mode for `math`, and returns the mode that it had. */
typedef uint64_t FloatMode;
FloatMode float_mode_enter(lk_math math);
void float_mode_restore(FloatMode mode);
/* The set of lk_float_exception that this thread has raised since it last took them. */
unsigned float_exceptions_take(void);

/* Whether this processor has fused multiply-add, on its vectors too. */
bool math_has_fma(void);
