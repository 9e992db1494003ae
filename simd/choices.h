/* A read whose lanes choose among a few affine indices, as in `a[up ? x + gap : x - gap]`, is a
 * gather. A choice among reads of each of them is a few vector loads. */
#pragma once

#include "ir/ir.h"

/* Returns `kernel` itself if it has no such read. The reads stay under branches, so that no lane
 * makes one that it did not make before. */
Function *split_choices(Arena *arena, Function *kernel);
