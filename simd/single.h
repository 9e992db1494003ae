/* Finds the kernels that run faster one cell at a time than in vectors.
 *
 * Where each cell's loop has a length of its own, as over the rows of a sparse matrix, a vector
 * waits for its longest lane, and gathers what one cell would read in order. Emits in a loop must
 * be sorted back into cell order. Plain scalar code has neither cost. Nor does it leave lanes
 * empty where a row has few cells, and its loops may use vectors themselves. */
#pragma once

#include "simd/loop_lanes.h"

/* `loops` is what the single lane would have, or null. */
bool suits_single_lane(const Lanes *lanes, const LoopLanes *loops);
