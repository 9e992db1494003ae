/* Random solvers whose grids the ranks cut on any axes. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* A program with its case, which must not be refused. The text depends on the seed alone. */
const char *random_grid_program(Arena *arena, uint64_t seed);
