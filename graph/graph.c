#include "graph/graph.h"

#include <string.h>

#include "base/numbers.h"

Value value_new(Type type, int rank, const int64_t *extent) {
    Value value = {type, rank, .first_step = -1, .last_step = -1, .entry = -1};
    for (int axis = 0; axis < rank; axis++)
        value.extent[axis] = extent[axis];
    return value;
}

Box value_box(const Value *value) {
    Box whole = {0};
    memcpy(whole.high, value->extent, sizeof whole.high);
    return value->box ? *value->box : whole;
}

int64_t value_elements(const Value *value) {
    return value->box ? box_cells(value->box, value->rank)
                      : shape_elements(value->extent, value->rank);
}

static Window window_of_one_row(const Value *value, const void *data) {
    Window window = window_dense((void *)data, value->type, value->rank, value->extent);
    window.end = window.begin + (uintptr_t)window.pitch[value->rank - 2];
    for (int axis = 0; axis < value->rank - 1; axis++)
        window.pitch[axis] = 0;
    return window;
}

Window value_window(const Value *value, const void *data) {
    if (value->is_one_row)
        return window_of_one_row(value, data);
    if (!value->box && !value->planes)
        return window_dense((void *)data, value->type, value->rank, value->extent);
    Box box = value_box(value), room = value->room ? *value->room : box;
    int64_t shape[MAX_RANK] = {0}, pitch = type_size(value->type);
    for (int axis = 0; axis < value->rank; axis++)
        shape[axis] = room.high[axis] - room.low[axis];
    Window window = window_dense((void *)data, value->type, value->rank, shape);
    for (int place = value->rank - 1; place >= 0; place--) {
        int axis = memory_axis(value->rank, value->planes, place);
        window.pitch[axis] = pitch;
        window.extent[axis] = value->extent[axis];
        window.origin -= (uintptr_t)(room.low[axis] * pitch);
        window.unwrapped |= (box.low[axis] < 0 || box.high[axis] > value->extent[axis]) << axis;
        window.first_column = place == value->rank - 1 ? box.low[axis] : window.first_column;
        pitch = capped_product(pitch, shape[axis]);
    }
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
    Box ours = value_box(a), theirs = value_box(b);
    return a->type == b->type && a->rank == b->rank && a->planes == b->planes &&
           memcmp(&ours, &theirs, sizeof ours) == 0 &&
           memcmp(a->extent, b->extent, sizeof a->extent) == 0;
}

Box step_box(const Step *step) {
    return step->part ? step->part->box : step->binding->domain;
}

int64_t step_cells(const Step *step) {
    return step->part ? box_cells(&step->part->box, step->binding->kernel->rank)
                      : step->binding->cells;
}

/* An axis is cut at each end of the domain, and where the counted cells start and end. */
static bool visit_axis(const Step *step, Box box, int axis, int64_t *shift, bool are_counted,
                       PartVisitor *visit, void *context) {
    if (axis == step->binding->kernel->rank)
        return visit(context, &box, shift, are_counted);
    const Box *counted = &step->part->counted;
    int64_t period = step->binding->domain.high[axis], last = box.high[axis];
    for (int64_t first = box.low[axis]; first < last;) {
        int64_t turn = shift[axis] = round_down(first, period);
        bool is_inside = first >= counted->low[axis] && first < counted->high[axis];
        int64_t end = least(last, turn + period);
        if (are_counted && first < counted->high[axis])
            end = least(end, is_inside ? counted->high[axis] : counted->low[axis]);
        box.low[axis] = first - turn;
        box.high[axis] = end - turn;
        if (!visit_axis(step, box, axis + 1, shift, are_counted && is_inside, visit, context))
            return false;
        first = end;
    }
    return true;
}

bool visit_part(const Step *step, const Box *box, PartVisitor *visit, void *context) {
    const Function *kernel = step->binding->kernel;
    int64_t shift[MAX_RANK] = {0};
    return visit_axis(step, box_overlap(*box, &step->part->box, kernel->rank), 0, shift,
                      kernel_collects(kernel) && box_cells(&step->part->counted, kernel->rank),
                      visit, context);
}

Window shifted_window(const Step *step, int slot, Window window, const int64_t *shift) {
    const Value *value = step->values[slot];
    for (int axis = 0; axis < value->rank; axis++) {
        int along = step->binding->slots[slot].reach[axis].cell_axis;
        if (!(window.unwrapped >> axis & 1) || along < 0)
            continue;
        window.origin += (uintptr_t)(shift[along] * window.pitch[axis]);
        if (axis == memory_axis(value->rank, value->planes, value->rank - 1))
            window.first_column -= shift[along];
    }
    return window;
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
