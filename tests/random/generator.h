/* Writes a random well-typed program, with the cases that run it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef enum Floats {
    FLOATS_WILD, /* rounding may change anything */
    /* Floats stay small, pass only through continuous functions, and decide nothing in a kernel.
     * So a GPU's results are near the interpreter's. */
    FLOATS_TAME,
    FLOATS_NONE
} Floats;

/* The text depends on these arguments alone. */
const char *random_program(Arena *arena, uint64_t seed, Floats floats);
