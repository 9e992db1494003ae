/* Shapes as users write them, and the memory of the arrays that the command reads. */
#pragma once

#include "lockstep.h"

/* Room for a shape or an index as text. */
typedef struct ShapeText {
    char text[LK_MAX_RANK * 22 + 3];
} ShapeText;

/* Such as "[37, 53]". */
ShapeText shape_text(int rank, const int64_t *shape);
/* Reads "37x53" into the view's rank and shape. False, with no fault, for any other text. */
bool shape_parse(const char *text, lk_view *view);

int64_t array_count(const lk_view *array);
size_t array_bytes(const lk_view *array);

/* Gives the view zeroed data for its type and shape, page-aligned and on huge pages if it is large.
 * `path` is the file that it is for. */
bool array_allocate(lk_view *array, const char *path);
void array_free(lk_view *array);
