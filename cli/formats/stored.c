/* Copying a file's elements into C order and a plan's type. */
#include "cli/formats/stored.h"

#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"

/* A walk over an array in the order of its file. */
typedef struct Walk {
    int64_t index[LK_MAX_RANK];
    int64_t stride[LK_MAX_RANK]; /* in C order */
    int64_t offset;              /* of `index`, in C order */
} Walk;

lk_view stored_view(const Stored *stored, lk_type type) {
    lk_view view = {.type = type, .rank = stored->rank};
    memcpy(view.shape, stored->shape, sizeof view.shape);
    return view;
}

bool stored_is_plain(const Stored *stored, lk_type type) {
    return encoding_is(stored->encoding, type) && !stored->encoding.swapped &&
           !stored->fortran_order;
}

/* The axis that changes fastest in the file is number 0. */
static int nth_fastest_axis(const Stored *stored, int n) {
    return stored->fortran_order ? n : stored->rank - 1 - n;
}

static Walk walk_from(const Stored *stored, int64_t first) {
    Walk walk = {0};
    int64_t stride = 1;
    for (int axis = stored->rank - 1; axis >= 0; stride *= stored->shape[axis--])
        walk.stride[axis] = stride;
    for (int n = 0; n < stored->rank && first > 0; n++) {
        int axis = nth_fastest_axis(stored, n);
        walk.index[axis] = first % stored->shape[axis];
        walk.offset += walk.index[axis] * walk.stride[axis];
        first /= stored->shape[axis];
    }
    return walk;
}

static void walk_on(Walk *walk, const Stored *stored) {
    for (int n = 0; n < stored->rank; n++) {
        int axis = nth_fastest_axis(stored, n);
        walk->offset += walk->stride[axis];
        if (++walk->index[axis] < stored->shape[axis])
            return;
        walk->offset -= walk->index[axis] * walk->stride[axis];
        walk->index[axis] = 0;
    }
}

bool stored_convert(const Stored *stored, const void *bytes, int64_t first, int64_t count,
                    const lk_view *array) {
    Encoding encoding = stored->encoding;
    int64_t size = (int64_t)lk_type_size(array->type);
    Walk walk = walk_from(stored, first);
    for (int64_t i = 0; i < count; i++, walk_on(&walk, stored)) {
        long double value = element_decode(encoding, (const char *)bytes + i * encoding.size);
        void *element = (char *)array->data + walk.offset * size;
        if (element_store(value, encoding.kind, array->type, element))
            continue;
        walk.index[0] += stored->first_row;
        return FAULT("%s holds %s at %s, which would not survive conversion from %s to %s",
                     stored->path, element_text(value, encoding).text,
                     shape_text(stored->rank, walk.index).text, encoding_name(encoding).text,
                     lk_type_name(array->type));
    }
    return true;
}
