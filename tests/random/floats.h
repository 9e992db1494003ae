/* What a random program may do with floats. */
#pragma once

typedef enum Floats {
    FLOATS_WILD, /* rounding may change anything */
    /* Floats stay small, pass only through continuous functions, and decide nothing in a kernel.
     * So a GPU's results are near the interpreter's. */
    FLOATS_TAME,
    FLOATS_NONE
} Floats;
