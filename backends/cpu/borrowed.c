/* Strided arguments and outputs, and arguments that are given up.
 *
 * An argument is a value that is placed in the caller's memory, with no buffer. Machine code takes
 * any pitches but the innermost, so most are used where they lie. The rest are copied. */
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/executor.h"

/* The walker's own hold keeps steps from taking it over. */
static void read_from(Backend *backend, Value *value, const Loan *loan) {
    Executor *executor = (Executor *)backend;
    executor->has_loans = true;
    executor->has_fortran_loans |= is_in_fortran_order(loan);
    value->host = NULL;
    placement_of(executor, value)->window = loan_window(loan);
}

static void write_to(Backend *backend, int result, const Loan *loan) {
    Executor *executor = (Executor *)backend;
    executor->has_loans = true;
    executor->has_fortran_loans |= is_in_fortran_order(loan);
    executor->outputs[result].loan = executor->outputs[result].callers_loan =
        loan_is_dense(loan) ? NULL : loan;
    executor->outputs[result].is_busy = loan->given_up >= 0;
}

static void overwrite(Backend *backend, Value *value, int result) {
    Executor *executor = (Executor *)backend;
    Buffer *output = &executor->outputs[result];
    Placed *placed = value->storage;
    check_stop_flag(executor);
    executor->stop = &executor->faults;
    output->is_busy = !placed->buffer; /* or else the value has been copied out */
    output->row_bytes = placed->window.pitch[0];
    placed->buffer = placed->buffer ? placed->buffer : output;
}

const Borrower CPU_BORROWER = {read_from, write_to, overwrite, turn_graph, turn_back};

/* ---- What machine code can take ---- */

static uint64_t find_fixed_rows(const Graph *graph) {
    _Static_assert(SHORT_ROW <= 64, "each length has a bit");
    uint64_t lengths = 0;
    FOR_EACH (step, graph->steps) {
        for (int slot = 0; step->binding && slot < step->count; slot++) {
            const Array *array = step->binding->slots[slot].array;
            const Node *row = array->rank > 1 ? array->extent[array->rank - 1] : NULL;
            if (row && row->op == OP_CONSTANT && row_is_short(row->constant.whole))
                lengths |= UINT64_C(1) << most(row->constant.whole, 0);
        }
    }
    return lengths;
}

bool is_in_c_order(const Window *window, const Value *value) {
    bool is_in_order = window->pitch[value->rank - 1] == type_size(value->type);
    for (int axis = 1; axis < value->rank; axis++)
        is_in_order &= window->pitch[axis - 1] >= window->pitch[axis] * value->extent[axis];
    return is_in_order;
}

static bool suits_kernels(const Executor *executor, const Window *window, const Value *value) {
    int last = value->rank - 1;
    int64_t row = value->extent[last];
    return is_in_c_order(window, value) &&
           !(last && row_is_short(row) && executor->fixed_rows >> row & 1 &&
             window->pitch[last - 1] != row * window->pitch[last]);
}

bool fits_strided_output(const Executor *executor, const Loan *loan, const Value *value) {
    if (value->planes || value->rank != loan->view.rank ||
        memcmp(value->extent, loan->view.shape, sizeof(int64_t) * (size_t)value->rank) != 0)
        return false;
    Window window = loan_window(loan);
    return suits_kernels(executor, &window, value);
}

static void copy_out(Executor *executor, Value *value) {
    Span from = whole_of(value);
    Placed *placed = value->storage;
    Buffer *old = placed->buffer;
    *placed = (Placed){.avoids = true};
    place_value(executor, value);
    *placed = (Placed){placed->window, placed->buffer, .result = -1};
    schedule_copy(executor, NULL, whole_of(value), from, value_elements(value), value->type);
    flush_tasks(executor);
    executor->copied_bytes += value_bytes(value);
    if (old)
        free_buffer(executor, old);
}

static bool is_placed_already(const Value *value) {
    return value->first_step < 0 && value->rank && !value->planes && value->storage &&
           value_elements(value);
}

void prepare_loans(Executor *executor) {
    const Graph *graph = executor->graph;
    bool only_copies = true; /* which take any strides */
    executor->fixed_rows = find_fixed_rows(graph);
    FOR_EACH (step, graph->steps)
        only_copies &= step->kind == STEP_SLICE || step->kind == STEP_SET_SLICE ||
                       step->kind == STEP_UPDATE || step->kind == STEP_ELEMENT;
    FOR_EACH (step, graph->steps) {
        for (int slot = 0; slot < step->input_count && !only_copies; slot++) {
            Value *value = step->values[slot];
            if (is_placed_already(value) &&
                !suits_kernels(executor, &((Placed *)value->storage)->window, value))
                copy_out(executor, value);
        }
    }
}

int input_in_wished_output(const Executor *executor, const Step *step, int index) {
    int slot = step->count - 1;
    const Placed *wish = step->values[slot]->storage;
    if (!wish || wish->result < 0 || slot != step->input_count || !step->binding ||
        kernel_collects(step->binding->kernel) || sole_start(step, slot) >= 0 ||
        !is_enabled(executor, LK_IN_PLACE))
        return -1;
    for (int input = 0; input < step->input_count; input++) {
        const Value *value = step->values[input];
        const Placed *placed = value->storage;
        if (placed && placed->buffer == &executor->outputs[wish->result] &&
            can_take_over(step->values[slot], value, index) && can_overwrite(step, value, slot))
            return input;
    }
    return -1;
}

void cpu_copy_loan(const Loan *to, const Loan *from) {
    const lk_view *view = &to->view;
    copy_span((Span){loan_window(to), view->rank, 0}, (Span){loan_window(from), view->rank, 0},
              shape_elements(view->shape, view->rank), view->type);
}
