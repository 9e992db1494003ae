/* Builds the values that affine forms describe. */
#pragma once

#include "ir/build.h"
#include "ir/range.h"

/* Its value as an i64. */
Node *affine_build(Builder *builder, const Affine *form);
/* The i32 that it describes. */
Node *affine_build_index(Builder *builder, const Affine *form);
/* As an i64, the most (`side` is 1) or the least (-1) that it is over the domain. Its terms are
 * only indices and invariants. */
Node *affine_extreme(Builder *builder, Affine form, int side);
/* What affine_modulus() finds, as an i32; or null. */
Node *build_modulus(Builder *builder, const Node *value);
