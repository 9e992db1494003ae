/* Storage for values: which buffer each gets, and how its rows lie there. */
#include <string.h>

#include "backends/cpu/executor.h"
#include "base/numbers.h"

enum {
    PADDED_BYTES = 32 << 10, /* a smaller array stays in the first cache however it lies */
    ALIASING_BYTES = 1024 /* pitches that are multiples of this put rows into the same cache sets */
};

/* ---- Buffers ---- */

static Buffer *take_idle(Executor *executor, int64_t bytes) {
    for (Buffer **link = &executor->idle; *link; link = &(*link)->next) {
        Buffer *buffer = *link;
        if (capacity_suits(buffer->bytes, bytes)) {
            *link = buffer->next;
            return buffer;
        }
    }
    return NULL;
}

void return_buffers(Executor *executor) {
    while (executor->idle) {
        Buffer *buffer = executor->idle;
        executor->idle = buffer->next;
        executor->held_bytes -= buffer->bytes;
        if (buffer->store)
            store_give(buffer);
    }
}

static Buffer *new_buffer(Executor *executor, int64_t bytes, const char *purpose) {
    Store *store = executor->machine->store;
    /* Idle buffers of other sizes must not be why a run passes its limit, or doubles its peak. */
    int64_t idle = executor->held_bytes - executor->busy_bytes;
    if (idle > 0 && (executor->held_bytes + bytes > store_limit(store) ||
                     (idle > (64 << 20) && idle > executor->busy_bytes))) {
        flush_tasks(executor);
        return_buffers(executor);
    }
    Buffer *buffer = executor->is_dry ? NEW(&executor->lasting, Buffer)
                                      : store_take(store, executor->error, bytes, purpose);
    buffer->bytes = most(buffer->bytes, bytes);
    buffer->row_bytes = 0;
    executor->buffer_count++;
    executor->held_bytes += buffer->bytes;
    executor->peak_bytes = most(executor->peak_bytes, executor->held_bytes);
    return buffer;
}

static Buffer *mark_busy(Executor *executor, Buffer *buffer) {
    buffer->is_busy = true;
    buffer->next = NULL;
    if (!buffer->is_output) {
        executor->busy_bytes += buffer->bytes;
        buffer->next_busy = executor->busy;
        buffer->busy_link = &executor->busy;
        if (executor->busy)
            executor->busy->busy_link = &buffer->next_busy;
        executor->busy = buffer;
    }
    return buffer;
}

Buffer *take_buffer(Executor *executor, int64_t bytes, const char *purpose) {
    Buffer *buffer = take_idle(executor, bytes);
    buffer = mark_busy(executor, buffer ? buffer : new_buffer(executor, bytes, purpose));
    buffer->row_bytes = -1;
    return buffer;
}

void disown_buffer(Executor *executor, Buffer *buffer) {
    buffer->is_busy = false;
    executor->busy_bytes -= buffer->bytes;
    *buffer->busy_link = buffer->next_busy;
    if (buffer->next_busy)
        buffer->next_busy->busy_link = buffer->busy_link;
}

void free_buffer(Executor *executor, Buffer *buffer) {
    if (buffer->is_output) {
        buffer->is_busy = false;
        return;
    }
    disown_buffer(executor, buffer);
    buffer->next = executor->idle;
    executor->idle = buffer;
}

/* ---- Values ---- */

Placed *placement_of(Executor *executor, Value *value) {
    if (value->storage)
        return value->storage;
    Placed *placed = executor->spare_placements;
    if (placed)
        executor->spare_placements = placed->next;
    else
        placed = NEW(&executor->lasting, Placed);
    placed->buffer = NULL;
    placed->result = -1;
    placed->is_final = placed->avoids = false;
    return value->storage = placed;
}

Window window_of(const Value *value) {
    const Placed *placed = value->storage;
    return value->first_step < 0 && !placed ? value_window(value, value->host) : placed->window;
}

int64_t padded_pitch(int64_t bytes) {
    bytes = round_up(bytes, CACHE_LINE);
    return bytes % ALIASING_BYTES ? bytes : bytes + CACHE_LINE;
}

/* Sets the pitches of a window that has no memory yet, and returns the bytes that it needs. */
static int64_t lay_out(Window *window, const Value *value, bool is_padded) {
    Box box = value_box(value);
    int64_t bytes = type_size(value->type);
    for (int place = value->rank - 1; place >= 0; place--) {
        int axis = memory_axis(value->rank, value->planes, place);
        window->pitch[axis] = bytes;
        bytes = capped_product(bytes, box.high[axis] - box.low[axis]);
        if (is_padded && place && bytes >= 8 * (int64_t)CACHE_LINE &&
            (place < value->rank - 1 || !row_is_short(value->extent[axis])))
            bytes = padded_pitch(bytes);
    }
    return bytes;
}

Window dense_window(const Value *value, void *data) {
    Window window = value_window(value, data);
    lay_out(&window, value, false);
    return window;
}

static bool is_free_output(const Executor *executor, int result, const Value *value) {
    const Buffer *output = &executor->outputs[result];
    return output->data && !output->is_busy && output->bytes == value_bytes(value) &&
           executor->results[result].output.type == value->type &&
           (!output->loan || fits_strided_output(executor, output->loan, value));
}

/* The caller's outputs serve as working space, so that `u = step(u)` needs only one more array. */
static Buffer *choose_output(Executor *executor, const Value *value, const Placed *placed,
                             int64_t bytes) {
    if (placed->result >= 0)
        return !placed->avoids && is_free_output(executor, placed->result, value)
                   ? &executor->outputs[placed->result]
                   : NULL;
    if (bytes < PADDED_BYTES || executor->busy_bytes < bytes || executor->is_last_batch)
        return NULL;
    for (const Buffer *idle = executor->idle; idle; idle = idle->next)
        if (capacity_suits(idle->bytes, bytes))
            return NULL;
    for (int result = 0; result < executor->result_count; result++)
        if (is_free_output(executor, result, value))
            return &executor->outputs[result];
    return NULL;
}

Window place_value(Executor *executor, Value *value) {
    Placed *placed = placement_of(executor, value);
    Window *window = &placed->window;
    int64_t bytes = value_bytes(value);
    Box box = value_box(value);
    *window = value_window(value, value->room ? value->host : NULL);
    if (value->room)
        return *window;
    Buffer *buffer = choose_output(executor, value, placed, bytes);
    bool is_padded = !buffer && bytes >= PADDED_BYTES && value->rank > 1 &&
                     !(executor->options.disabled & LK_PADDING);
    /* A result is dense, but asks for as much as the rest, so that they can share buffers. */
    uses(executor, LK_PADDING, is_padded && !placed->is_final);
    bytes = is_padded ? lay_out(window, value, true) : bytes;
    if (is_padded ? placed->is_final : value->planes)
        lay_out(window, value, false);
    buffer = buffer ? buffer : take_idle(executor, bytes);
    placed->buffer = buffer =
        mark_busy(executor, buffer ? buffer : new_buffer(executor, bytes, "an array"));
    if (buffer->loan)
        *window = loan_window(buffer->loan);
    /* Passes that wait only for their neighbours rely on a row staying where it was. */
    if (buffer->row_bytes && buffer->row_bytes != window->pitch[0])
        executor->locality = (Locality){0};
    buffer->row_bytes = window->pitch[0];
    if (bytes && !buffer->loan) {
        window->origin = window->begin = (uintptr_t)buffer->data;
        for (int axis = 0; axis < value->rank; axis++)
            window->origin -= (uintptr_t)(box.low[axis] * window->pitch[axis]);
        window->end = window->begin + (uintptr_t)bytes;
    }
    return *window;
}

bool is_dense(const Window *window, int rank) {
    for (int axis = 1; axis < rank; axis++)
        if (window->pitch[axis - 1] != window->pitch[axis] * window->extent[axis])
            return false;
    return true;
}

int input_to_take(const Executor *executor, const Step *step, int index, int slot) {
    int wished = executor->has_loans ? input_in_wished_output(executor, step, index) : -1;
    if (wished >= 0)
        return wished;
    return executor->backend.replaying || step->values[slot]->room
               ? -1
               : input_to_replace(step, index, slot, executor->options.disabled & LK_IN_PLACE);
}

Window take_over(Executor *executor, Value *output, Value *input) {
    Placed *from = input->storage, *to = placement_of(executor, output);
    uses(executor, LK_IN_PLACE, true);
    to->window = from->window;
    to->buffer = from->buffer;
    from->buffer = NULL;
    return to->window;
}

void drop_value(Backend *backend, Value *value) {
    Executor *executor = (Executor *)backend;
    Placed *placed = value->storage;
    if (placed->buffer)
        free_buffer(executor, placed->buffer);
    placed->next = executor->spare_placements;
    executor->spare_placements = placed;
    value->storage = NULL;
}

void release_dead(Executor *executor, const Step *step, int index) {
    for (int i = 0; i < step->count; i++)
        if (step->values[i]->storage && value_dies_at(step->values[i], index))
            drop_value(&executor->backend, step->values[i]);
}

bool outgrows_caches(const Executor *executor, int64_t bytes) {
    const Processor *processor = &executor->processor;
    return is_enabled(executor, LK_STREAMING_STORES) &&
           (is_forced(executor, LK_STREAMING_STORES) ||
            bytes > 2 * processor->cache[2] * processor->cores);
}

bool should_stream(const Executor *executor, const Value *value, int64_t bytes) {
    Window window = window_of(value);
    bool aligned = window.origin % CACHE_LINE == 0;
    for (int place = 0; place < value->rank - 1; place++)
        aligned &= window.pitch[memory_axis(value->rank, value->planes, place)] % CACHE_LINE == 0;
    return aligned && outgrows_caches(executor, bytes);
}

bool should_prefetch(const Executor *executor, int64_t bytes) {
    const Processor *processor = &executor->processor;
    return is_enabled(executor, LK_STREAMING_STORES) &&
           (is_forced(executor, LK_STREAMING_STORES) ||
            bytes > 4 * processor->cache[1] * processor->threads);
}
