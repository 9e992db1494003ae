/* Declares which cells an invocation of a kernel's shader has. See kernel.h.
 *
 * Its block's columns are `x0`, `x1` and so on, its rows `y0`..., and its place on any other axis
 * `index0`.... One that is past the domain's end stands in for the last, and has a false `has_x0`
 * or `has_y0`.... */
#pragma once

#include "backends/webgpu/wgsl/body.h"
#include "backends/webgpu/wgsl/shape.h"

/* From the number `piece` of a workgroup's share. */
void cells_of_piece(Body *body, const KernelShape *shape);
/* From the number `folder` of the invocation, and the number `turn` of a row of blocks. */
void cells_of_fold(Body *body, const KernelShape *shape);
/* One cell, from its `number` in C order. */
void cells_of_number(Body *body, const KernelShape *shape);

/* The domain's, as a u32. */
const char *cells_extent(Body *body, int axis);
