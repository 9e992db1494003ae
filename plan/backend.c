#include "plan/backend.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "ir/sink.h"

Kept *kept_hold(Kept *kept) {
    atomic_fetch_add_explicit(&kept->holders, 1, memory_order_relaxed);
    return kept;
}

void kept_release(Kept *kept) {
    if (kept && atomic_fetch_sub_explicit(&kept->holders, 1, memory_order_acq_rel) == 1)
        kept->destroy(kept);
}

static void free_from_heap(Kept *kept) {
    memory_free(kept->view.data);
    memory_free(kept);
}

Kept *kept_from_heap(Error *error, lk_view view) {
    Kept *kept = memory_new(sizeof *kept);
    if (!kept)
        memory_free(view.data);
    *(Kept *)error_need(error, kept) = (Kept){1, view, .destroy = free_from_heap};
    return kept;
}

Rows value_rows(const Value *value) {
    return value->rows ? *value->rows : (Rows){0, value->extent[0]};
}

int64_t value_elements(const Value *value) {
    if (!value->rows)
        return shape_elements(value->extent, value->rank);
    return (value->rows->end - value->rows->first) *
           shape_elements(value->extent + 1, value->rank - 1);
}

Window value_window(const Value *value, const void *data) {
    if (!value->rows)
        return window_dense((void *)data, value->type, value->rank, value->extent);
    lk_view held = value_view(value);
    held.shape[0] = value->rows->end - value->rows->first;
    Window window = window_dense((void *)data, value->type, value->rank, held.shape);
    window.extent[0] = value->extent[0];
    window.origin -= (uintptr_t)(value->rows->first * window.pitch[0]);
    window.first_column = value->rank == 1 ? value->rows->first : 0;
    window.unwrapped = 1;
    return window;
}

lk_view value_view(const Value *value) {
    lk_view view = {.type = value->type, .rank = value->rank};
    for (int axis = 0; axis < value->rank; axis++)
        view.shape[axis] = value->extent[axis];
    return view;
}

int64_t view_bytes(const lk_view *view) {
    return shape_elements(view->shape, view->rank) * type_size(view->type);
}

Box step_box(const Step *step) {
    Box box = step->binding->domain;
    if (step->part) {
        box.low[0] = step->part->rows.first;
        box.high[0] = step->part->rows.end;
    }
    return box;
}

int64_t step_cells(const Step *step) {
    const Binding *binding = step->binding;
    if (!step->part)
        return binding->cells;
    return (step->part->rows.end - step->part->rows.first) *
           (binding->cells / binding->domain.high[0]);
}

bool step_may_absorb(const Step *step, const Array *collector) {
    return !step->part || step->part->rows.first <= 0 || !collector_is_float_sum(collector);
}

const char *step_name(const Step *step) {
    static const char *const names[] = {"",        "zeros", "scan", "slice", "slice assignment",
                                        "element", "guess"};
    return step->kind == STEP_KERNEL ? step->binding->kernel->name : names[step->kind];
}

void throw_over_limit(Error *error, int64_t needed, int64_t limit, const char *purpose) {
    error_throw(error, LK_ERROR_MEMORY, NOWHERE,
                "the plan needs at least %.1f MiB, with the memory for %s, but the engine's memory "
                "limit is %.1f MiB",
                (double)needed / (1 << 20), purpose, (double)limit / (1 << 20));
}
