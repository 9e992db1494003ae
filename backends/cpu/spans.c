#include "backends/cpu/spans.h"

#include "base/numbers.h"

enum { PIECE_CELLS = 128, MOST_PIECES = 4096, TRIAL_PIECES = 8 };
static const double WIDEST_SHARE = 0.5;

typedef struct Search {
    const Array *list;
    bool fails;
} Search;

static bool keeps_its_index(const Node *access, int axis) {
    return access->boundary[axis] == BOUNDARY_CHECK || access->boundary[axis] == BOUNDARY_INSIDE;
}

static void note_emit(Node *emit, void *context) {
    Search *search = context;
    if (emit->op != OP_EMIT)
        return;
    const Node *load = emit->arguments[0];
    search->fails |= !emit->array->rank || !node_index_count(emit) || !keeps_its_index(emit, 0) ||
                     load->op != OP_LOAD || load->array->kind != ARRAY_PARAMETER ||
                     load->type != LK_I32 || (search->list && search->list != load->array);
    for (int axis = 0; !search->fails && axis < load->array->rank; axis++)
        search->fails |= !keeps_its_index(load, axis);
    search->list = load->array;
}

/* Of the elements in a box of the list, from one axis on. */
static void widen_span(struct RowSpan *span, const Window *window, const Box *box, int rank,
                       int axis, const char *start) {
    for (int64_t index = box->low[axis]; index < box->high[axis]; index++) {
        const char *at = start + index * window->pitch[axis];
        if (axis < rank - 1) {
            widen_span(span, window, box, rank, axis + 1, at);
            continue;
        }
        int64_t row = *(const int32_t *)at;
        *span = (struct RowSpan){least(span->low, row), most(span->high, row)};
    }
}

/* An index that is outside counts as the nearest row, whose owner then meets the fault. */
static void measure(Executor *executor, Spans *spans) {
    const Value *list = spans->list;
    Window window = window_of(list);
    int64_t count = ceiling_divide(spans->length, spans->piece), spanned = 0;
    struct RowSpan *of = NEW_ARRAY(&executor->arena, struct RowSpan, count);
    Box box = {0};
    for (int axis = 0; axis < list->rank; axis++)
        box.high[axis] = list->extent[axis];
    const char *origin = window_element(&window, list->rank, box.low);
    for (int64_t piece = 0; piece < count; piece++) {
        box.low[spans->axis] = piece * spans->piece;
        box.high[spans->axis] = least(box.low[spans->axis] + spans->piece, spans->length);
        struct RowSpan span = {spans->rows - 1, 0};
        widen_span(&span, &window, &box, list->rank, 0, origin);
        of[piece] = (struct RowSpan){most(span.low, 0), least(span.high, spans->rows - 1)};
        spanned += of[piece].high - of[piece].low;
        spans->share = (double)spanned / (double)(piece + 1) / (double)spans->rows;
        if (piece >= TRIAL_PIECES && spans->share > WIDEST_SHARE)
            return;
    }
    spans->of = of;
}

/* Returns false if the step has no such list. */
static bool describe(const Executor *executor, const Step *step, Spans *spans) {
    const Binding *binding = step->binding;
    Search search = {0};
    block_visit(&binding->kernel->body, note_emit, &search);
    if (search.fails || !search.list || !binding->cells)
        return false;
    const Slot *slot = &binding->slots[search.list->slot];
    int64_t length = binding->domain.high[0];
    int64_t cells = executor->options.grain ? 3 : PIECE_CELLS;
    *spans = (Spans){step->values[search.list->slot], NO_AXIS, length,
                     binding->slots[step->input_count].extent[0],
                     .piece = ceiling_divide(cells, binding->cells / length) *
                              ceiling_divide(binding->cells, cells * MOST_PIECES)};
    for (int axis = 0; axis < search.list->rank; axis++)
        if (reach_is_own_index(slot->reach[axis], 0) && !slot->reach[axis].low &&
            slot->extent[axis] >= length)
            spans->axis = axis;
    bool is_usable = spans->axis != NO_AXIS && value_elements(spans->list);
    for (int index = step->input_count; index < step->count; index++)
        is_usable &= binding->slots[index].array->kind == ARRAY_COLLECTOR &&
                     step->values[index]->rank && value_elements(step->values[index]) &&
                     binding->slots[index].extent[0] == spans->rows;
    return is_usable;
}

const Spans *find_spans(Executor *executor, const Step *step) {
    Spans wanted;
    if (executor->is_dry || !describe(executor, step, &wanted))
        return NULL;
    const Spans *found = NULL;
    FOR_EACH (known, executor->spans)
        if ((*known)->list == wanted.list && (*known)->axis == wanted.axis &&
            (*known)->length == wanted.length && (*known)->rows == wanted.rows)
            found = *known;
    if (!found) {
        flush_tasks(executor);
        measure(executor, &wanted);
        found = arena_copy(&executor->arena, &wanted, sizeof wanted);
        PUSH(&executor->arena, executor->spans, found);
    }
    return found->of ? found : NULL;
}

static bool is_wanted(const Spans *spans, const Step *step, const Sink *sinks, int64_t cell) {
    struct RowSpan span = spans->of[cell / spans->piece];
    for (const Sink *sink = sinks + step->input_count; sink < sinks + step->count; sink++) {
        int64_t row = sink->elements / spans->rows;
        if (span.low * row < sink->first_owned + sink->owned &&
            (span.high + 1) * row > sink->first_owned)
            return true;
    }
    return false;
}

bool next_owned_box(const Spans *spans, const Step *step, const Sink *sinks, Box *box) {
    int64_t cell = box->high[0];
    while (cell < spans->length && !is_wanted(spans, step, sinks, cell))
        cell += spans->piece;
    box->low[0] = cell;
    while (cell < spans->length && is_wanted(spans, step, sinks, cell))
        cell += spans->piece;
    box->high[0] = least(cell, spans->length);
    return box->low[0] < spans->length;
}
