/* Finds the kernels that run faster one cell at a time than in vectors.
 *
 * Where each cell's loop has a length of its own, as over the rows of a sparse matrix, a vector
 * waits for its longest lane, and gathers what one cell would read in order. Emits in a loop must
 * be sorted back into cell order. Plain scalar code has neither cost. */
#pragma once

#include "simd/lanes.h"

bool suits_single_lane(const Lanes *lanes);
