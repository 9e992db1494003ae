/* A loop that lanes leave in different rounds, as a search or an insertion does, often counts in a
 * variable that is read afterwards. That has a value for each lane, though the lanes that are still
 * in the loop agree on it. A second variable, which only the loop reads, is the same in all lanes,
 * so what it indexes needs no gathers. */
#pragma once

#include "simd/lanes.h"

/* Returns the kernel itself if no gather would go. */
const Function *with_shared_counters(Arena *arena, const Function *kernel);
