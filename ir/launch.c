#include "ir/launch.h"

#include "base/numbers.h"

Window window_dense(void *data, Type type, int rank, const int64_t *extent) {
    static const int64_t nothing; /* what an inactive lane reads of an empty array */
    Window window = {0};
    int64_t bytes = type_size(type);
    for (int axis = rank - 1; axis >= 0; axis--) {
        window.extent[axis] = extent[axis];
        window.pitch[axis] = bytes;
        bytes = capped_product(bytes, extent[axis]);
    }
    window.origin = window.begin = bytes ? (uintptr_t)data : (uintptr_t)&nothing;
    window.end = window.begin + (uintptr_t)(bytes ? bytes : type_size(type));
    return window;
}

Box box_of_cell(const Box *box, int rank, int64_t cell) {
    Box one = {0};
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t extent = box->high[axis] - box->low[axis];
        one.low[axis] = box->low[axis] + cell % extent;
        one.high[axis] = one.low[axis] + 1;
        cell /= extent;
    }
    return one;
}

bool box_contains(const Box *outer, const Box *inner, int rank) {
    Box shared = box_overlap(*outer, inner, rank);
    return box_cells(&shared, rank) == box_cells(inner, rank);
}

Box box_around(Box a, const Box *b, int rank) {
    if (!box_cells(&a, rank))
        return *b;
    for (int axis = 0; axis < rank && box_cells(b, rank); axis++) {
        a.low[axis] = least(a.low[axis], b->low[axis]);
        a.high[axis] = most(a.high[axis], b->high[axis]);
    }
    return a;
}
