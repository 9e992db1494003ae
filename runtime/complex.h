/* A host's complex array is, to the engine, one of reals with a last axis for the two parts. */
#pragma once

#include "ir/ir.h"

/* Any other view, and a scalar's, stays as it is. */
static inline lk_view view_in_parts(lk_view view) {
    if (!type_is_complex(view.type) || view.rank == 0 || view.rank == LK_MAX_RANK)
        return view;
    view.type = part_type(view.type);
    view.shape[view.rank++] = 2;
    return view;
}

static inline lk_view view_for_host(lk_view view, bool is_complex) {
    if (!is_complex)
        return view;
    view.type = complex_type(view.type);
    view.rank -= view.rank > 0;
    view.shape[view.rank] = 0;
    return view;
}
