/* Arithmetic on pixels is written in i32, but its values mostly fit 16 bits, which doubles the
 * lanes of a vector. This finds the operations that give the same result in 16. */
#pragma once

#include "simd/lanes.h"

/* How the low half of an i32 gives the whole. */
typedef enum Half { NOT_HALVED, SIGNED_HALF, UNSIGNED_HALF } Half;

/* By node id. For an i32, it holds for the result, and for the arguments too if their high bits
 * matter to the operation. For a comparison it holds for the arguments. */
const Half *find_halves(Arena *arena, const Lanes *lanes);
