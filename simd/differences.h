/* A cell takes `u[x - 1] - u[x]` where its neighbour takes the same difference the other way round.
 * The two have one magnitude, and so has whatever is multiplied or divided out of them. So that
 * arithmetic is done on magnitudes, which makes it the same term in both cells, and the sign is put
 * back afterwards. No bit changes, not even the sign of a zero. */
#pragma once

#include "simd/terms.h"

/* Returns null if the version has no such pair of differences. */
const Function *with_unsigned_differences(Arena *arena, const Lanes *lanes, const Term *terms);
