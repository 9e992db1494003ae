/* Runs a graph whose arrays are mostly in Fortran order with all its axes reversed.
 *
 * Its values and outputs are turned for as long as it runs. One that was in C order is then one
 * that kernels cannot read, and is copied like any such. */
#include "backends/cpu/executor.h"
#include "graph/reverse.h"

/* Less is quicker to copy than to compile other kernels for. */
enum { FEWEST_BYTES = 64 << 10 };

/* Positive for Fortran order, and negative for any other. */
static int64_t vote_of(const Window *window, const Value *value) {
    int long_axes = 0;
    int64_t span = type_size(value->type);
    bool is_fortran = true;
    for (int axis = 0; axis < value->rank; axis++) {
        if (value->extent[axis] < 2)
            continue;
        is_fortran &= long_axes++ ? window->pitch[axis] >= span : window->pitch[axis] == span;
        span = window->pitch[axis] * value->extent[axis];
    }
    return long_axes < 2 ? 0 : is_fortran ? value_bytes(value) : -value_bytes(value);
}

static void add_value(Executor *executor, Value *value) {
    FOR_EACH (known, executor->turned)
        if (*known == value)
            return;
    PUSH(&executor->lasting, executor->turned, value);
}

/* Lists the graph's values, and returns by how many bytes Fortran order leads. */
static int64_t count_votes(Executor *executor, const Graph *graph) {
    int64_t votes = 0;
    FOR_EACH (step, graph->steps) {
        for (int slot = 0; slot < step->count; slot++) {
            Value *value = step->values[slot];
            if (value->planes)
                return 0;
            if (value->rank > 1 && slot >= step->input_count)
                PUSH(&executor->lasting, executor->turned, value);
            else if (value->rank > 1 && value->first_step < 0)
                add_value(executor, value);
        }
    }
    FOR_EACH (value, executor->turned) {
        Window window = (*value)->first_step < 0 ? window_of(*value) : (Window){0};
        votes += (*value)->first_step < 0 ? vote_of(&window, *value) : 0;
    }
    for (int i = 0; i < executor->result_count; i++) {
        const Value *value = executor->results[i].value;
        const Loan *loan = executor->outputs[i].loan;
        if (!value || value->first_step < 0 || value->rank < 2)
            continue;
        Window window = loan ? loan_window(loan) : value_window(value, NULL);
        votes += vote_of(&window, value);
    }
    return votes;
}

/* An axis with one element gets the pitch that it would have in C order. */
static void turn_window(Window *window, const Value *turned) {
    reverse_numbers(window->extent, turned->rank);
    reverse_numbers(window->pitch, turned->rank);
    int64_t inner = type_size(turned->type);
    for (int axis = turned->rank - 1; axis >= 0; axis--) {
        window->pitch[axis] = turned->extent[axis] > 1 ? window->pitch[axis] : inner;
        inner = window->pitch[axis] * turned->extent[axis];
    }
}

static void turn_values(Executor *executor) {
    FOR_EACH (each, executor->turned) {
        Value *value = *each;
        reverse_numbers(value->extent, value->rank);
        if (value->storage)
            turn_window(&((Placed *)value->storage)->window, value);
    }
}

/* A dense output needs strides too, to say that it is the wrong way round. */
static void turn_outputs(Executor *executor) {
    for (int i = 0; i < executor->result_count; i++) {
        Buffer *output = &executor->outputs[i];
        Loan *turned = NEW(executor->graph->arena, Loan);
        *turned = output->loan ? *output->loan : loan_dense(executor->results[i].output);
        reverse_numbers(turned->view.shape, turned->view.rank);
        reverse_numbers(turned->strides, turned->view.rank);
        output->loan = turned;
    }
}

void turn_back(Backend *backend) {
    Executor *executor = (Executor *)backend;
    if (executor->is_turned)
        turn_values(executor);
    for (int i = 0; executor->is_turned && i < executor->result_count; i++)
        executor->outputs[i].loan = executor->outputs[i].callers_loan;
    executor->is_turned = false;
    executor->turned.count = 0;
}

bool turn_graph(Backend *backend, Graph *graph, DerivedKernels *kernels) {
    Executor *executor = (Executor *)backend;
    bool can_turn =
        executor->has_fortran_loans && !graph->repetition && is_enabled(executor, LK_LAYOUT);
    FOR_EACH (step, graph->steps)
        can_turn = can_turn && step_can_be_reversed(step, scatter_is_one_to_one);
    if (!can_turn ||
        count_votes(executor, graph) < (is_forced(executor, LK_LAYOUT) ? 1 : FEWEST_BYTES)) {
        executor->turned.count = 0;
        return false;
    }
    FOR_EACH (value, executor->turned) {
        if ((*value)->first_step >= 0 || (*value)->storage)
            continue;
        Window window = window_of(*value);
        placement_of(executor, *value)->window = window;
    }
    executor->graph = graph;
    executor->is_turned = true;
    turn_values(executor);
    turn_outputs(executor);
    if (!reverse_steps(graph, kernels))
        turn_back(backend);
    return executor->is_turned;
}

bool is_in_fortran_order(const Loan *loan) {
    Value value = value_new(loan->view.type, loan->view.rank, loan->view.shape);
    Window window = loan_window(loan);
    return vote_of(&window, &value) > 0;
}
