/* Vector code takes the last axis of every array to be the one that is innermost in memory. */
#pragma once

#include "ir/ir.h"

/* The kernel with each array's axes in the order of memory. It may be the kernel itself. Its arrays
 * keep their `planes`, since windows still have the axes as the user does. */
const Function *in_memory_order(Arena *arena, const Function *kernel);
