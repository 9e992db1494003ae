/* Copying a file's elements into C order and a plan's type. */
#include "cli/formats/stored.h"

#include <math.h>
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

Encoding stored_values(const Stored *stored) {
    int size = stored->packing.size;
    return size ? (Encoding){.kind = 'f', .size = size} : stored->encoding;
}

bool stored_is_plain(const Stored *stored, lk_type type) {
    return encoding_is(stored->encoding, type) && !stored->encoding.swapped &&
           !stored->fortran_order && !stored->packing.size && !stored->packing.missing_count;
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

static bool is_missing(const Packing *packing, long double number) {
    for (int i = 0; i < packing->missing_count; i++)
        if (number == packing->missing[i])
            return true;
    return false;
}

static long double unpack(const Packing *packing, long double number) {
    if (packing->size == sizeof(float))
        return (float)number * (float)packing->scale + (float)packing->offset;
    return packing->size ? (double)number * packing->scale + packing->offset : number;
}

/* Leaves `value` as the part that does not survive. */
static bool convert_element(const Stored *stored, const char *bytes, long double *value,
                            lk_type type, void *element) {
    if (!element_store(*value, encoding_of_parts(stored_values(stored)).kind, type, element))
        return false;
    return stored->encoding.kind != 'c' ||
           element_store_imaginary(*value = element_decode_imaginary(stored->encoding, bytes), type,
                                   element);
}

bool stored_convert(const Stored *stored, const void *bytes, int64_t first, int64_t count,
                    const lk_view *array) {
    const Packing *packing = &stored->packing;
    Encoding encoding = stored->encoding;
    Encoding unpacked = stored_values(stored);
    int64_t size = (int64_t)lk_type_size(array->type);
    Walk walk = walk_from(stored, first);
    if (encoding.kind == 'c' && encoding_of(array->type).kind != 'c')
        return FAULT("%s holds complex numbers, and %s has no imaginary part", stored->path,
                     lk_type_name(array->type));
    for (int64_t i = 0; i < count; i++, walk_on(&walk, stored)) {
        const char *next = (const char *)bytes + i * encoding.size;
        long double value = element_decode(encoding, next);
        void *element = (char *)array->data + walk.offset * size;
        bool missing = is_missing(packing, value);
        value = unpack(packing, value);
        if (missing ? element_store(NAN, 'f', array->type, element)
                    : convert_element(stored, next, &value, array->type, element))
            continue;
        walk.index[0] += stored->first_row;
        ShapeText place = shape_text(stored->rank, walk.index);
        if (missing)
            return FAULT("%s has a missing cell at %s, and %s has no NaN to stand for it",
                         stored->path, place.text, lk_type_name(array->type));
        return FAULT("%s holds %s at %s, which would not survive conversion from %s to %s",
                     stored->path, element_text(value, encoding_of_parts(unpacked)).text,
                     place.text, encoding_name(unpacked).text, lk_type_name(array->type));
    }
    return true;
}
