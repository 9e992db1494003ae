/* A kernel's variants: the same kernel in the terms that the analyses know best, each valid only
 * for launches that meet its requirement.
 *
 * Which variants there are depends on the text alone, and a launch only picks among them. So no
 * value is ever compiled in. What a pass guesses that the user meant is checked by the requirement:
 * a wrong guess costs the variant, and never changes a bit. */
#pragma once

#include "ir/build.h"

/* Sets them, from the best to the least. `kernel` is simplified, and has no access maps yet. */
void find_variants(Arena *arena, Arena *scratch, Function *kernel);

/* ---- The passes. Each returns a copy with a requirement, or null if it finds nothing. ---- */

/* Indices that are worked out in floats are worked out in integers. */
Function *make_floats_whole(Arena *arena, const Function *kernel);
/* Wraps, clamps and mirrors that are written by hand become boundary modes. */
Function *name_boundaries(Arena *arena, const Function *kernel);
/* Divisions by a scalar parameter become shifts and masks. */
Function *divide_by_shifting(Arena *arena, const Function *kernel);

/* ---- For the passes ---- */

/* Adds an invariant condition to `*requirement`, which starts as null. */
void require(Builder *builder, Node **requirement, Node *condition);
/* Ends a pass. Returns null if the requirement is, or if it can never be met. */
Function *with_requirement(Arena *arena, Function *copy, Node *requirement);
