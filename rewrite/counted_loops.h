/* Turns `while` loops that count by one into `for` loops, so that the rewrites see one kind. */
#pragma once

#include "simd/origins.h"

/* The kernel itself if it has none. */
const Function *with_counted_loops(Arena *scratch, const Origins *origins);
