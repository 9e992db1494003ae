/* Value ranges of i32 indices, as affine forms of the cell's indices and the launch's invariants.
 */
#pragma once

#include "ir/ir.h"

enum { MAX_TERMS = 6, LARGEST_SCALE = 8 /* of one grid against another */ };

/* A sum in exact integers. The i32 value that it describes is equal to it modulo 2^32. Its factors
 * are small enough that evaluating it in i64 cannot overflow. */
typedef struct Affine {
    int64_t constant;
    int count;
    struct {
        Node *value;
        int64_t factor;
    } terms[MAX_TERMS];
} Affine;

typedef LIST(Affine) AffineList;

/* Looks through sums and constant multiples. Any other value is a term of its own. */
Affine affine_of(Node *value);
/* Adds `factor` times `other`. Returns false, leaving nonsense, if the sum would be too large. */
bool affine_add(Affine *sum, int64_t factor, const Affine *other);
/* Removes the term for the cell's index on `axis`, and returns its factor. */
int64_t affine_take_index(Affine *form, int axis);
/* The one axis whose index appears; NO_AXIS, or MANY_AXES. */
enum { MANY_AXES = -2 };
int affine_axis(const Affine *form);
bool affine_same_terms(const Affine *a, const Affine *b);
/* What a form divides by, if it is a quotient by a small constant, plus a constant. Otherwise 1. */
int affine_divisor(const Affine *form);
/* How many times an index adds its extent: 1 in `x + w - 1`. */
int64_t affine_turns(const Affine *form, const Affine *extent);

/* The invariant `n` of `a % n` or `a & (n - 1)`. False for any other value. A mask is a remainder
 * only if `n` turns out to be a power of two. */
bool affine_modulus(const Node *value, Affine *modulus);

/* Inclusive bounds whose terms are only indices and invariants. They hold provided that no loop
 * bound has wrapped, which is so if every form in `provided` is at least zero. */
typedef struct Range {
    Affine low, high;
    AffineList provided;
} Range;

/* Bounds the exact value of a form. Returns false if it has no such bounds. */
bool range_of(Arena *arena, const Affine *form, Range *range);
/* Bounds an i32 value itself, by also providing that it has not wrapped. */
bool range_of_value(Arena *arena, Node *value, Range *range);
