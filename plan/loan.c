#include "plan/loan.h"

#include <stdlib.h>

#include "graph/graph.h"

Loan loan_dense(lk_view view) {
    Loan loan = {view, .given_up = -1};
    int64_t bytes = type_size(view.type);
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        loan.strides[axis] = bytes;
        bytes = capped_product(bytes, view.shape[axis]);
    }
    return loan;
}

bool loan_is_dense(const Loan *loan) {
    int64_t bytes = type_size(loan->view.type);
    bool is_dense = true;
    for (int axis = loan->view.rank - 1; axis >= 0; axis--) {
        is_dense &= loan->view.shape[axis] == 1 || loan->strides[axis] == bytes;
        bytes = capped_product(bytes, loan->view.shape[axis]);
    }
    return is_dense || bytes == 0;
}

typedef struct Footprint {
    uintptr_t first;
    int64_t bytes;
} Footprint;

/* Of all the elements, with the axes whose strides are multiples of `period` left out. */
static Footprint footprint_of(const Loan *loan, int64_t period) {
    Footprint footprint = {(uintptr_t)loan->view.data, type_size(loan->view.type)};
    for (int axis = 0; axis < loan->view.rank; axis++) {
        int64_t reach = loan->strides[axis] * (loan->view.shape[axis] - 1);
        if (period && loan->strides[axis] % period == 0)
            continue;
        footprint.first += (uintptr_t)least(reach, 0);
        footprint.bytes += llabs(reach);
    }
    return footprint;
}

Window loan_window(const Loan *loan) {
    const lk_view *view = &loan->view;
    Window window = window_dense(view->data, view->type, view->rank, view->shape);
    if (loan_is_dense(loan))
        return window;
    int64_t inner = type_size(view->type);
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        window.pitch[axis] = view->shape[axis] > 1 ? loan->strides[axis] : inner;
        inner = window.pitch[axis] * view->shape[axis];
    }
    Footprint whole = footprint_of(loan, 0);
    window.begin = whole.first;
    window.end = whole.first + (uintptr_t)whole.bytes;
    return window;
}

/* Each axis must step over all that the finer ones span. */
bool loan_overlaps_itself(const Loan *loan) {
    const lk_view *view = &loan->view;
    for (int axis = 0; axis < view->rank && view_bytes(view); axis++) {
        int64_t stride = llabs(loan->strides[axis]), span = type_size(view->type);
        for (int finer = 0; finer < view->rank; finer++)
            if (finer != axis && llabs(loan->strides[finer]) <= stride)
                span += llabs(loan->strides[finer]) * (view->shape[finer] - 1);
        if (view->shape[axis] > 1 && stride < span)
            return true;
    }
    return false;
}

/* As two blocks of one array are, if they have different columns. */
static bool are_apart_in_each_period(const Loan *a, const Loan *b, int64_t period) {
    Footprint first = footprint_of(a, period), second = footprint_of(b, period);
    int64_t gap = floor_modulo((int64_t)(second.first - first.first), period);
    return first.bytes <= gap && gap + second.bytes <= period;
}

bool loans_overlap(const Loan *a, const Loan *b) {
    if (!a->view.data || !b->view.data || !view_bytes(&a->view) || !view_bytes(&b->view))
        return false;
    Footprint first = footprint_of(a, 0), second = footprint_of(b, 0);
    bool overlap = first.first < second.first + (uintptr_t)second.bytes &&
                   second.first < first.first + (uintptr_t)first.bytes;
    for (int axis = 0; overlap && axis < a->view.rank; axis++)
        overlap = !a->strides[axis] || !are_apart_in_each_period(a, b, llabs(a->strides[axis]));
    return overlap;
}
