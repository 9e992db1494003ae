/* Arrays with gaps between their elements, as a host's may have. The gaps hold rubbish. */
#pragma once

#include "base/arena.h"

typedef enum Spacing {
    SPACING_NONE, /* the plain calls are used */
    SPACING_DENSE,
    SPACING_BLOCK,     /* of a larger array */
    SPACING_BACKWARDS, /* and every second element */
    SPACING_FORTRAN    /* with padded columns */
} Spacing;

typedef struct Spaced {
    lk_view view;
    int64_t strides[LK_MAX_RANK];
    char *block;
    size_t bytes;
} Spaced;

Spaced spaced_rubbish(Arena *arena, const lk_view *like, Spacing spacing);
Spaced spaced_copy(Arena *arena, const lk_view *array, Spacing spacing);
/* A dense copy. */
lk_view spaced_elements(Arena *arena, const Spaced *array);
bool spaced_has_whole_gaps(Arena *arena, const Spaced *array);
