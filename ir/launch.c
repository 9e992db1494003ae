#include "ir/launch.h"

#include "base/numbers.h"

Window window_dense(void *data, Type type, int rank, const int64_t *extent) {
    static const int64_t nothing; /* what an inactive lane reads of an empty array */
    _Static_assert(MAX_RANK == 4, "the axes are spelt out, so that nothing is built twice");
    int64_t size = type_size(type), pitch[MAX_RANK] = {0}, own[MAX_RANK] = {0}, bytes = size;
#pragma GCC unroll 4
    for (int axis = MAX_RANK - 1; axis >= 0; axis--) {
        own[axis] = axis < rank ? extent[axis] : 0;
        pitch[axis] = axis < rank ? bytes : 0;
        bytes = axis < rank ? capped_product(bytes, extent[axis]) : bytes;
    }
    uintptr_t begin = bytes ? (uintptr_t)data : (uintptr_t)&nothing;
    return (Window){begin,
                    {pitch[0], pitch[1], pitch[2], pitch[3]},
                    {own[0], own[1], own[2], own[3]},
                    begin,
                    .end = begin + (uintptr_t)(bytes ? bytes : size)};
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
