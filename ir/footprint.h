/* Finds how far from its own cell a kernel reads each array. Tiling, neighbour waits, updates in
 * place, halo exchange and the cost report all rest on this one analysis. */
#pragma once

#include "ir/ir.h"

/* A bound that turns out, at a launch, to be this far or further is no bound. */
enum { UNBOUNDED_REACH = 1 << 20 };

/* Fills in the parameters' footprints, adding to the setup block. Every footprint includes the
 * cell's own index. It is of indices as written, before any boundary mode moves them; if the array
 * is at least as long as the domain, `clamp` and `mirror` keep them within it. */
void find_footprints(Arena *arena, Function *kernel);
