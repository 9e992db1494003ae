/* Getting results to where the caller wants them, with a copy only where that was not arranged. */
#include "backends/cpu/executor.h"

static Buffer *buffer_of(const Value *value) {
    return value->storage ? ((Placed *)value->storage)->buffer : NULL;
}

/* Moves a result out of memory that another result is to be written into. */
static void evacuate(Executor *executor, Value *value) {
    Span from = whole_of(value);
    Placed *placed = value->storage;
    placed->buffer = NULL; /* which stays busy */
    placed->result = 0;
    placed->is_final = placed->avoids = true;
    place_value(executor, value);
    schedule_copy(executor, NULL, whole_of(value), from, value_elements(value), value->type);
}

static bool is_shared_with_later(const Executor *executor, int index) {
    for (int later = index + 1; later < executor->result_count; later++)
        if (executor->results[later].value == executor->results[index].value &&
            !executor->results[later].output.data)
            return true;
    return false;
}

static void keep(Executor *executor, int index) {
    Result *result = &executor->results[index];
    Value *value = result->value;
    Buffer *buffer = buffer_of(value);
    if (!buffer && value->owned && value->owned->view.data) {
        result->owned = owned_hold(value->owned);
        return;
    }
    Span from = whole_of(value);
    bool is_own = buffer && !buffer->is_output && !value->planes &&
                  is_in_c_order(&from.window, value) && !is_shared_with_later(executor, index);
    buffer = is_own ? buffer : take_buffer(executor, value_bytes(value), "a result");
    Span to = {window_dense(buffer->data, value->type, value->rank, value->extent), value->rank, 0};
    if (!is_own) {
        schedule_copy(executor, NULL, to, from, value_elements(value), value->type);
        flush_tasks(executor);
    } else {
        if (!is_dense(&from.window, value->rank)) /* closes up the rows, from the first on */
            copy_span(to, from, value_elements(value), value->type);
        ((Placed *)value->storage)->buffer = NULL;
    }
    disown_buffer(executor, buffer);
    executor->held_bytes -= buffer->bytes;
    result->owned = buffer_keep(buffer, result->view);
}

void deliver_results(Backend *backend) {
    Executor *executor = (Executor *)backend;
    const Result *results = executor->results;
    if (executor->is_dry)
        return;
    for (int i = 0; i < executor->result_count; i++) {
        const Buffer *buffer = results[i].value ? buffer_of(results[i].value) : NULL;
        if (buffer && buffer->is_output &&
            (results[buffer - executor->outputs].value != results[i].value ||
             results[i].value->planes))
            evacuate(executor, results[i].value);
    }
    for (int i = 0; i < executor->result_count; i++) {
        const Value *value = results[i].value;
        if (!value || !results[i].output.data || buffer_of(value) == &executor->outputs[i])
            continue;
        Span to = {window_dense(results[i].output.data, value->type, value->rank, value->extent),
                   value->rank, 0};
        if (executor->outputs[i].loan)
            to.window = loan_window(executor->outputs[i].loan);
        schedule_copy(executor, NULL, to, whole_of(value), value_elements(value), value->type);
        executor->copied_bytes += value_bytes(value);
    }
    flush_tasks(executor);
    for (int i = 0; i < executor->result_count; i++)
        if (results[i].value && !results[i].output.data)
            keep(executor, i);
}
