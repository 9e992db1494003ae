#include "graph/graph.h"

#include <string.h>

#include "base/numbers.h"

Value value_new(Type type, int rank, const int64_t *extent) {
    Value value = {type, rank, .first_step = -1, .last_step = -1, .entry = -1};
    for (int axis = 0; axis < rank; axis++)
        value.extent[axis] = extent[axis];
    return value;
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

bool values_are_alike(const Value *a, const Value *b) {
    Rows ours = value_rows(a), theirs = value_rows(b);
    return a->type == b->type && a->rank == b->rank && a->planes == b->planes &&
           ours.first == theirs.first && ours.end == theirs.end &&
           memcmp(a->extent, b->extent, sizeof a->extent) == 0;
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

const char *step_name(const Step *step) {
    static const char *const names[] = {
        "", "zeros", "scan", "slice", "slice assignment", "slice assignment", "element"};
    return step->kind == STEP_KERNEL ? step->binding->kernel->name : names[step->kind];
}

int step_sources(const Step *step) {
    return step->merged[0] ? step_sources(step->merged[0]) + step_sources(step->merged[1])
                           : !step->is_added;
}

int step_slot(const Step *step, int first, const Value *value) {
    for (int slot = first; slot < step->count; slot++)
        if (step->values[slot] == value)
            return slot;
    return -1;
}

void link_steps(StepList steps) {
    for (int index = 0; index < steps.count; index++) {
        const Step *step = &steps.items[index];
        for (int slot = 0; slot < step->count; slot++) {
            step->values[slot]->last_step = index;
            if (slot >= step->input_count)
                step->values[slot]->first_step = index;
        }
    }
}
