/* Passes on what a plan emits, in order: to the host, or to the stream that gathers it. */
#include <string.h>

#include "base/numbers.h"
#include "ir/work.h"
#include "plan/frame.h"

/* Items that are owed hold memory, and are news that the host lacks. */
enum { MOST_OWED = TAPE_ENTRIES, MOST_READBACK_BYTES = 16 << 20, SHARE_OF_LIMIT = 16 };
static const double MOST_OWED_WORK = 1e11, WORK_OF_STEP = 2e7; /* 25 ms of a large GPU, and 5 us */
static const double WORK_OF_SCALAR = 1e5;                      /* 25 ns */

bool items_are_taken(const Frame *frame) {
    return frame->depth == 0 && frame->walker->execution->take_item;
}

static void hand_over(Walker *walker, const Port *port, const lk_view *item) {
    if (walker->items_taken++ >= walker->items_to_skip)
        walker->execution->take_item(walker->execution->context, port, item);
}

/* `elements` are those of an array, if they have been fetched. */
static void pass_on(const Item *item, const void *elements) {
    Frame *frame = item->frame;
    Walker *walker = frame->walker;
    const Execution *execution = walker->execution;
    const Node *append = item->append;
    const Port *port = &frame->interpreter.function->results.items[append->number];
    Stream *stream = &frame->streams[append->number];
    lk_view view = item->array ? value_view(item->array) : (lk_view){.type = port->type};
    bool is_taken = items_are_taken(frame);
    if (item->array && is_taken && execution->backend->lend_item) {
        stream_count(stream, &frame->arena, port, view.shape, append->place);
        batch_run(&walker->batch, false);
        view = execution->backend->lend_item(execution->backend, item->array);
        hand_over(walker, port, &view);
        return;
    }
    int64_t gathered = capped_product(stream->view.shape[0] + 1, view_bytes(&view));
    if (!is_taken && execution->memory_limit && gathered > execution->memory_limit)
        throw_over_limit(walker->error, gathered, execution->memory_limit,
                         "the items that it emits");
    view.data = stream_add(stream, &frame->arena, port, view.shape, !is_taken, append->place);
    if (elements)
        memcpy(view.data, elements, (size_t)view_bytes(&view));
    else if (item->array)
        batch_read(&walker->batch, item->array, 0, value_elements(item->array), view.data);
    else
        scalar_store(port->type, view.data, tape_value(tape_of(walker), item->scalar));
    if (is_taken)
        hand_over(walker, port, &view);
}

static bool is_on_device(const Value *array) {
    return array && !array->host && value_elements(array);
}

static bool has_room_for(const Walker *walker, const Value *array) {
    int64_t limit = walker->execution->memory_limit;
    int64_t room = least(MOST_READBACK_BYTES, limit ? limit / SHARE_OF_LIMIT : INT64_MAX);
    return walker->readback_bytes + value_bytes(array) <= room &&
           walker->readbacks.count < MOST_READBACKS - 1;
}

static void owe(Walker *walker, Item item) {
    bool is_last = walker->owed.count >= MOST_OWED && !walker->guesses_ahead;
    PUSH(&walker->batch.lasting, walker->owed, item);
    if (item.array)
        item.array->holders++;
    if (is_on_device(item.array)) {
        is_last |= !has_room_for(walker, item.array);
        int64_t bytes = value_bytes(item.array);
        walker->readback_bytes += bytes;
        PUSH(&walker->batch.lasting, walker->readbacks,
             (Readback){item.array, arena_alloc(&walker->readback_arena, (size_t)bytes)});
    }
    if (is_last)
        settle(walker);
}

void emit_item(Frame *frame, const Node *append, Value *array) {
    Walker *walker = frame->walker;
    const Tape *tape = tape_of(walker);
    if (walker->batch.is_scouts) { /* the walker will emit it, but the scout cannot keep an array */
        if (array || frame != &walker->root)
            scout_give_up(walker->error);
        return;
    }
    Item item = {frame, append, array, .entries = tape ? tape->entries.count : 0,
                 .steps = walker->batch.steps_added};
    if (!array)
        item.scalar = operand_of(frame, append->arguments[0]);
    if (!tape || walker->batch.replay_from >= 0) {
        pass_on(&item, NULL);
    } else if (array && value_bytes(array) > MOST_READBACK_BYTES) { /* it is not copied twice */
        settle(walker);
        pass_on(&item, NULL);
    } else {
        owe(walker, item);
    }
}

bool items_are_due(Walker *walker, const Step *step) {
    if (!walker->owed.count || !walker->execution->take_item || walker->guesses_ahead)
        return false;
    const Binding *binding = step ? step->binding : NULL;
    walker->owed_work += step ? WORK_OF_STEP : WORK_OF_SCALAR;
    if (binding)
        walker->owed_work += (double)binding->cells * guessed_work(binding->kernel) *
                             (binding->late ? 1 : binding->effort);
    return walker->owed_work > MOST_OWED_WORK;
}

static void forget_owed(Walker *walker) {
    walker->owed.count = walker->readbacks.count = 0;
    walker->readback_bytes = 0;
    walker->owed_work = 0;
    arena_reset(&walker->readback_arena);
}

void pay_items(Walker *walker, int before) {
    const Readback *readback = walker->readbacks.items;
    __typeof__(walker->owed) owed = walker->owed;
    walker->owed.count = 0; /* if the host declines one, it is offered no more */
    FOR_EACH (item, owed) {
        if (item->entries <= before)
            pass_on(item, is_on_device(item->array) ? readback++->into : NULL);
        batch_release(&walker->batch, item->array);
    }
    forget_owed(walker);
}

static void pay_finished_items(void *context) {
    Walker *walker = context;
    Backend *backend = walker->execution->backend;
    backend->readbacks = walker->readbacks.items;
    backend->readback_count = walker->readbacks.count;
    int64_t finished = backend->salvage(backend);
    while (walker->owed.count && walker->owed.items[walker->owed.count - 1].steps > finished)
        walker->owed.count--;
    if (!walker->owed.count)
        return;
    Tape *tape = backend->tape;
    tape->entries.count = walker->owed.items[walker->owed.count - 1].entries;
    tape->computed = 0; /* the device may not have got that far */
    pay_items(walker, tape_finish(tape, walker->execution->plan->math));
}

static void run_batch(void *batch) {
    batch_run(batch, false);
}

void salvage_items(Walker *walker) {
    if (!walker->owed.count || !walker->execution->take_item)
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
