/* Writes a random well-typed program, with the cases that run it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "tests/random/floats.h"

/* The text depends on these arguments alone. */
const char *random_program(Arena *arena, uint64_t seed, Floats floats);
