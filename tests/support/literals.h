/* Values as test cases write them, which get their type from the parameter or result. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"

typedef enum Filling {
    LISTED,  /* 3, or [[1, 2], [3, nan]] */
    ZEROS,   /* zeros(2, 3) */
    RAMP,    /* ramp(2, 3): 0, 1, 2 and so on, in C order */
    NOISE,   /* noise(2, 3): floats in [-1, 1), integers in [-100, 100) */
    WHOLE,   /* whole(2, 3) in 0..10: whole numbers, without the upper bound */
    AWKWARD, /* awkward(2, 3): noise, mixed with the type's extremes and special values */
} Filling;

typedef struct Literal {
    Filling filling;
    lk_view shape;
    LIST(long double) numbers; /* the elements, or the bounds of whole numbers */
} Literal;

/* The pseudo-random fillings depend on `name`, so that two arguments differ. */
lk_view literal_view(Arena *arena, const Literal *literal, lk_type type, const char *name);
