/* Passes on what a plan emits, in order: to the host, or to the stream that gathers it. */
#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "plan/frame.h"

/* Items that are owed hold memory, and are news that the host lacks. */
enum { MOST_OWED = MOST_DEFERRED, SHARE_OF_LIMIT = 16 };
enum { MOST_READBACK_BYTES = 16 << 20, MOST_HELD_BYTES = 1 << 20 }; /* with a queue, and without */
static const double MOST_OWED_SECONDS = 25e-3, ROUND_SECONDS = 1e-7;
static const double PROCESSOR_SLOWDOWN = 4; /* beside a large GPU */

bool items_are_taken(const Frame *frame) {
    return frame->depth == 0 && frame->walker->execution->take_item;
}

static void hand_over(Walker *walker, const Port *port, const lk_view *item) {
    if (walker->items_taken++ >= walker->items_to_skip)
        walker->execution->take_item(walker->execution->context, port, item);
}

static void show_saver(const Item *item, const ArrayShare *share) {
    Saver *saver = item->frame->walker->execution->saver;
    if (saver && item->frame->depth == 0)
        saver->see_item(saver, item->append->number, share);
}

/* Where it goes in the caller's output, if so many come before it. Null if it does not fit. */
static void *place_in_output(const Item *item, const lk_view *view, int64_t before) {
    const Frame *frame = item->frame;
    if (frame->depth)
        return NULL;
    const lk_view *output = &frame->walker->execution->results[item->append->number].output;
    bool fits = output->data && before < output->shape[0];
    for (int axis = 0; axis < view->rank; axis++)
        fits &= output->shape[axis + 1] == view->shape[axis];
    return fits ? (char *)output->data + before * view_bytes(view) : NULL;
}

/* Counts the item. One that does not fit the caller's output is dropped, so that the error at the
 * end can give the result's whole shape. */
static void *room_for_item(const Item *item, const lk_view *view) {
    Frame *frame = item->frame;
    const Execution *execution = frame->walker->execution;
    int number = item->append->number;
    const Port *port = &frame->interpreter.function->results.items[number];
    Stream *stream = &frame->streams[number];
    int64_t before = stream->view.shape[0];
    void *place = place_in_output(item, view, before);
    if (place) {
        stream_count(stream, &frame->arena, port, view->shape, item->append->place);
        return place;
    }
    bool is_kept =
        !items_are_taken(frame) && (frame->depth || !execution->results[number].output.data);
    int64_t gathered = capped_product(before + 1, view_bytes(view));
    if (is_kept && execution->memory_limit && gathered > execution->memory_limit)
        throw_over_limit(frame->walker->error, gathered, execution->memory_limit,
                         "the items that it emits");
    return stream_add(stream, &frame->arena, port, view->shape, is_kept, item->append->place);
}

void pass_on(const Item *item, const void *elements) {
    Frame *frame = item->frame;
    Walker *walker = frame->walker;
    const Execution *execution = walker->execution;
    const Node *append = item->append;
    const Port *port = &frame->interpreter.function->results.items[append->number];
    Stream *stream = &frame->streams[append->number];
    lk_view view = item->array ? value_view(item->array) : (lk_view){.type = port->type};
    bool is_taken = items_are_taken(frame);
    if (item->array && is_taken && execution->backend->ranked) {
        stream_count(stream, &frame->arena, port, view.shape, append->place);
        batch_run(&walker->batch, BATCH_IS_AWAITED);
        ArrayShare share = execution->backend->ranked->lend(execution->backend, item->array);
        show_saver(item, &share);
        hand_over(walker, port, &share.view);
        return;
    }
    fetch_device_items(frame, append->number);
    view.data = room_for_item(item, &view);
    if (elements && elements != view.data)
        memcpy(view.data, elements, (size_t)view_bytes(&view));
    else if (!elements && item->array)
        batch_read(&walker->batch, item->array, 0, value_elements(item->array), view.data);
    else if (!elements)
        scalar_store(port->type, view.data, deferred_value(deferred_of(walker), item->scalar));
    show_saver(item, &(ArrayShare){.view = view});
    if (is_taken)
        hand_over(walker, port, &view);
}

static bool is_on_device(const Walker *walker, const Value *array) {
    return backend_of(walker)->queue && array && !array->host && value_elements(array);
}

/* Ranks must settle together, and their limits may differ. */
static int64_t room_for_items(const Walker *walker) {
    int64_t limit = backend_of(walker)->ranked ? 0 : walker->execution->memory_limit;
    return least(backend_of(walker)->queue ? MOST_READBACK_BYTES : MOST_HELD_BYTES,
                 limit ? limit / SHARE_OF_LIMIT : INT64_MAX);
}

/* Straight into the caller's output, if it can. One that is taken back is written over there. */
static Readback readback_of(Walker *walker, const Item *item) {
    int64_t before = item->frame->streams[item->append->number].view.shape[0];
    FOR_EACH (owed, walker->owed)
        before += owed->frame == item->frame && owed->append->number == item->append->number;
    lk_view view = value_view(item->array);
    void *place = place_in_output(item, &view, before);
    return (Readback){item->array,
                      place ? place
                            : arena_alloc(&walker->readback_arena, (size_t)view_bytes(&view))};
}

static void owe(Walker *walker, Item item) {
    if (is_on_device(walker, item.array))
        PUSH(&walker->batch.lasting, walker->readbacks, readback_of(walker, &item));
    PUSH(&walker->batch.lasting, walker->owed, item);
    if (item.array) {
        item.array->holders++;
        walker->owed_bytes += value_bytes(item.array);
    }
    if (walker->owed.count > MOST_OWED || walker->owed_bytes > room_for_items(walker) ||
        walker->readbacks.count == MOST_READBACKS - 1)
        settle(walker);
}

void emit_item(Frame *frame, const Node *append, Value *array) {
    Walker *walker = frame->walker;
    const Backend *backend = backend_of(walker);
    if (leave_item_on_device(frame, append, array))
        return;
    Item item = {frame, append, array, .entries = deferred_of(walker)->entries.count,
                 .steps = walker->batch.progress.steps};
    if (!array)
        item.scalar = operand_of(frame, append->arguments[0]);
    bool must_wait = backend->queue || item.entries || walker->owed.count ||
                     walker->speculation.run || (array && array->first_step >= 0);
    if (!must_wait || !(backend->takes & TAKES_DEFERRED) || walker->batch.replay_from >= 0) {
        pass_on(&item, NULL);
    } else if (array && value_bytes(array) > room_for_items(walker)) {
        settle(walker); /* so that it is not copied twice, or held */
        if (!walker->speculation.has_failed)
            pass_on(&item, NULL);
    } else {
        owe(walker, item);
    }
}

bool items_are_due(Walker *walker, const Step *step) {
    if (!walker->owed.count || !walker->execution->take_item)
        return false;
    const Binding *binding = step ? step->binding : NULL;
    double work = binding ? (double)binding->cells * likely_work(binding) : 0;
    work *= backend_of(walker)->queue ? 1 : PROCESSOR_SLOWDOWN;
    walker->owed_seconds += step ? dispatch_seconds(GPU_DISCRETE, work) : ROUND_SECONDS;
    return walker->owed_seconds > MOST_OWED_SECONDS;
}

void ask_for_readbacks(Walker *walker) {
    Queue *queue = backend_of(walker)->queue;
    if (!queue)
        return;
    queue->readbacks = walker->readbacks.items;
    queue->readback_count = walker->readbacks.count;
}

static void forget_owed(Walker *walker) {
    walker->owed.count = walker->readbacks.count = 0;
    walker->owed_bytes = 0;
    walker->owed_seconds = 0;
    arena_reset(&walker->readback_arena);
}

void pay_items(Walker *walker, int before) {
    if (!walker->owed.count)
        return;
    const Readback *readback = walker->readbacks.items;
    __typeof__(walker->owed) owed = walker->owed;
    walker->owed.count = 0; /* if the host declines one, it is offered no more */
    FOR_EACH (item, owed) {
        if (item->entries <= before)
            pass_on(item, is_on_device(walker, item->array) ? readback++->into : NULL);
        batch_release(&walker->batch, item->array);
    }
    forget_owed(walker);
}

static void pay_finished_items(void *context) {
    Walker *walker = context;
    Backend *backend = walker->execution->backend;
    ask_for_readbacks(walker);
    int64_t finished = backend->queue->salvage(backend);
    while (walker->owed.count && walker->owed.items[walker->owed.count - 1].steps > finished)
        walker->owed.count--;
    if (!walker->owed.count)
        return;
    Deferred *deferred = deferred_of(walker);
    deferred->entries.count = walker->owed.items[walker->owed.count - 1].entries;
    deferred->computed = 0; /* the device may not have got that far */
    pay_items(walker, deferred_finish(deferred, walker->execution->plan->math));
}

static void run_batch(void *batch) {
    batch_run(batch, BATCH_IS_AWAITED);
}

/* Without a queue, items are owed only until their own batch has run. */
void salvage_items(Walker *walker) {
    if (!walker->owed.count || !walker->execution->take_item || !backend_of(walker)->queue)
        return;
    Error cause = *walker->error;
    if (!walker->batch.running)
        error_try(walker->error, run_batch, &walker->batch);
    error_try(walker->error, pay_finished_items, walker);
    *walker->error = cause;
    walker->execution->backend->wants_replay = false;
}

void free_items(Walker *walker) {
    forget_owed(walker);
    for (Frame *frame = &walker->root; frame; frame = frame->callee)
        while (frame->stream_count)
            stream_free(&frame->streams[--frame->stream_count]);
}
