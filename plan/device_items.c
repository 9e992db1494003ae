/* Large items that are gathered stay on a queue's device, where they are stacked once the plan has
 * ended. So the plan waits for none of them, and its result need never cross the bus. */
#include "base/numbers.h"
#include "plan/frame.h"

/* Stacking needs twice the room, so past the second of these the host takes them after all. */
enum { SMALLEST_ITEM = 64 << 10, MOST_BYTES = 512 << 20, SHARE_OF_LIMIT = 8 };

static const Port *port_of(const Frame *frame, int result) {
    return &frame->interpreter.function->results.items[result];
}

static void let_go(Frame *frame, Stream *stream) {
    while (stream->on_device.count)
        batch_release(&frame->walker->batch, stream->on_device.items[--stream->on_device.count]);
}

void fetch_device_items(Frame *frame, int result) {
    Stream *stream = &frame->streams[result];
    if (!stream->on_device.count)
        return;
    stream_reserve(stream, frame->walker->error, port_of(frame, result));
    int64_t at = stream->view.shape[0] - stream->on_device.count;
    FOR_EACH (item, stream->on_device)
        batch_read(&frame->walker->batch, *item, 0, value_elements(*item),
                   (char *)stream->view.data + at++ * value_bytes(*item));
    let_go(frame, stream);
}

/* An item that is owed must come first, and one that is made on a guess may be taken back. */
static bool may_stay(const Frame *frame, const Node *append, const Value *array) {
    const Walker *walker = frame->walker;
    const Execution *execution = walker->execution;
    if (!array || !backend_of(walker)->queue || array->host || value_bytes(array) < SMALLEST_ITEM ||
        execution->take_item || execution->saver || walker->speculation.run ||
        walker->batch.replay_from >= 0 ||
        (frame->depth == 0 && execution->results[append->number].output.data))
        return false;
    FOR_EACH (item, walker->owed)
        if (item->append->number == append->number && item->frame == frame)
            return false;
    return true;
}

bool leave_item_on_device(Frame *frame, const Node *append, Value *array) {
    Stream *stream = &frame->streams[append->number];
    int64_t limit = frame->walker->execution->memory_limit;
    int64_t room = least(MOST_BYTES, limit ? limit / SHARE_OF_LIMIT : INT64_MAX);
    if (!may_stay(frame, append, array) ||
        (limit && capped_product(stream->view.shape[0] + 1, value_bytes(array)) > room))
        return false;
    stream_count(stream, &frame->arena, port_of(frame, append->number), array->extent,
                 append->place);
    PUSH(&frame->arena, stream->on_device, array);
    array->holders++;
    if (stream->on_device.count * value_bytes(array) > room)
        fetch_device_items(frame, append->number);
    return true;
}

void stack_device_items(Frame *frame, int result) {
    Stream *stream = &frame->streams[result];
    Backend *backend = backend_of(frame->walker);
    if (!stream->on_device.count || stream->on_device.count < stream->view.shape[0]) {
        fetch_device_items(frame, result);
        return;
    }
    batch_run(&frame->walker->batch, BATCH_IS_AWAITED);
    stream->stacked =
        backend->queue->stack(backend, stream->on_device.items, stream->on_device.count,
                              stream_shape(stream, port_of(frame, result)));
    let_go(frame, stream);
}
