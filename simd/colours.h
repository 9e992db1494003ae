/* A kernel that works on one colour of a checkerboard leaves half of its lanes idle, and the next
 * row the other half. So two rows go into one vector: each lane takes the row in which it has work.
 */
#pragma once

#include "simd/lanes.h"

/* A version of the interior in which a cell does its own row and the next. An output's `number`
 * says which it is for. Returns null if the kernel tests no colour. */
const Function *with_paired_rows(Arena *arena, const Lanes *interior);
