/* Follows an index expression along a stretch of the one affine form that it depends on.
 *
 * Sums, choices, extremes and remainders are all linear in pieces. If every choice goes the same
 * way at both ends of a stretch, the expression is linear all along it, and its two ends say
 * everything. Those ends are invariants, so a launch can compare two spellings in a few operations.
 */
#pragma once

#include "ir/build.h"
#include "ir/range.h"

typedef struct Segment {
    Node *end[2];    /* i64 values, or bools. Null if the expression is of no such kind. */
    Node *is_linear; /* or constant, for a bool. If this is false, the ends mean nothing. */
} Segment;

/* The stretch from `first` to `last`. */
Segment segment_between(Builder *builder, Node *first, Node *last);

/* The course of an i32 or bool while `base`, which has an index with the factor 1, runs along
 * `stretch`. */
Segment segment_of(Builder *builder, Node *value, const Affine *base, Segment stretch);

/* Where a boundary mode moves an index to. It is linear only if it also stays inside the axis. */
Segment segment_moved(Builder *builder, Boundary boundary, Segment index, Node *extent);

/* Whether both are linear, and equal all along. */
Node *segments_agree(Builder *builder, Segment a, Segment b);
