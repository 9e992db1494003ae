/* Writing PNG files: stills and animations, from colours or through a colour map. */
#pragma once

#include <stdio.h>

#include "cli/formats/colours.h"
#include "lockstep.h"

typedef struct Drawing {
    const char *path, *result; /* for messages */
    lk_view array;             /* its last axes are [h, w], [h, w, 3] or [h, w, 4] */
    FILE *elements;   /* where the array has no data: a file that is at its first element */
    bool is_animated; /* along the first axis */
    int frame_rate;
    Colouring colouring;
} Drawing;

/* Whether the array's type and shape make a picture. An extent that is not yet known is -1. */
bool drawing_check(const Drawing *drawing);

/* Takes memory for one row at a time. */
bool drawing_write(const Drawing *drawing, FILE *file);
