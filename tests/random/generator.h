/* Writes a random well-typed program, with the cases that run it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* The text depends on these arguments alone. A program with `integers_only` has no floats, so its
 * results are exact even on a GPU. */
const char *random_program(Arena *arena, uint64_t seed, bool integers_only);
