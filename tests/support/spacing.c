#include "tests/support/spacing.h"

#include <string.h>

#include "tests/support/views.h"

enum { RUBBISH = 0xA5 };

Spaced spaced_rubbish(Arena *arena, const lk_view *like, Spacing spacing) {
    Spaced array = {.view = *like};
    int64_t size = (int64_t)lk_type_size(like->type), first = 0;
    int64_t bytes = spacing == SPACING_BACKWARDS ? 2 * size : size;
    for (int place = like->rank - 1; place >= 0; place--) {
        int axis = spacing == SPACING_FORTRAN ? like->rank - 1 - place : place;
        int64_t extent = like->shape[axis], margin = spacing != SPACING_DENSE;
        array.strides[axis] = spacing == SPACING_BACKWARDS ? -bytes : bytes;
        first += bytes * (spacing == SPACING_BACKWARDS ? extent : margin);
        bytes *= extent + (place ? 3 : 1) * margin;
    }
    array.bytes = (size_t)bytes;
    array.block = memset(arena_alloc(arena, array.bytes), RUBBISH, array.bytes);
    array.view.data = array.block + (view_bytes(like) ? first : 0);
    return array;
}

/* Of the element that lies `dense` bytes into a dense array. */
static int64_t offset_of(const Spaced *array, size_t dense) {
    int64_t element = (int64_t)(dense / lk_type_size(array->view.type));
    int64_t offset = (char *)array->view.data - array->block;
    for (int axis = array->view.rank - 1; axis >= 0; axis--) {
        offset += element % array->view.shape[axis] * array->strides[axis];
        element /= array->view.shape[axis];
    }
    return offset;
}

Spaced spaced_copy(Arena *arena, const lk_view *array, Spacing spacing) {
    Spaced copy = spaced_rubbish(arena, array, spacing);
    size_t size = lk_type_size(array->type);
    for (size_t at = 0, end = view_bytes(array); at < end; at += size)
        memcpy(copy.block + offset_of(&copy, at), (const char *)array->data + at, size);
    return copy;
}

lk_view spaced_elements(Arena *arena, const Spaced *array) {
    lk_view copy = view_zeros(arena, array->view);
    size_t size = lk_type_size(copy.type);
    for (size_t at = 0, end = view_bytes(&copy); at < end; at += size)
        memcpy((char *)copy.data + at, array->block + offset_of(array, at), size);
    return copy;
}

bool spaced_has_whole_gaps(Arena *arena, const Spaced *array) {
    unsigned char *block = arena_copy(arena, array->block, array->bytes);
    size_t size = lk_type_size(array->view.type), whole = 0;
    for (size_t at = 0, end = view_bytes(&array->view); at < end; at += size)
        memset(block + offset_of(array, at), RUBBISH, size);
    while (whole < array->bytes && block[whole] == RUBBISH)
        whole++;
    return whole == array->bytes;
}
