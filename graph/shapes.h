/* The kernel behind an array expression must do for any shapes: an extent of 1 may be broadcast, a
 * slice may be empty, and `h - 1` is to it just a number. Each launch gets a form of it with those
 * questions settled, which is what the user would have written by hand: extents that are equal are
 * one value, and a place near an end of its axis is that end plus a constant. So a new size still
 * compiles nothing. The questions are the kernel's ShapeKeys. */
#pragma once

#include "graph/derived.h"

/* `values` are those of its setup block as written. Returns the kernel itself if a value is not
 * known, or if it has had all the forms that it may. */
const Function *kernel_for_shapes(Error *error, const Function *kernel, const Scalar *values);
