/* Finds a scatter-shaped kernel's pattern, and derives its rewrite. */
#pragma once

#include "ir/idioms/rewrite.h"

/* Null if the kernel has no pattern that a rewrite is for. */
const Rewrite *find_rewrite(Arena *arena, Arena *scratch, const Function *kernel);
