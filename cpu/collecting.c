/* A kernel's collectors: sinks for its items, and the passes that merge them. */
#include "base/numbers.h"
#include "cpu/executor.h"

enum {
    LIST_SLACK = 64,       /* elements that machine code may write past a list's end */
    LARGE_LOG_CELLS = 4096 /* from which logs are merged and freed at once, not with the batch */
};

#define FOR_EACH_COLLECTOR(slot, step)                                                             \
    for (int slot = (step)->input_count; (slot) < (step)->count; (slot)++)                         \
        if ((step)->binding->slots[slot].array->kind == ARRAY_COLLECTOR)

Sink *new_sinks(Executor *executor, const Step *step, int count) {
    Sink *sinks = NULL;
    _Atomic int64_t *allowance = NULL;
    FOR_EACH_COLLECTOR(slot, step) {
        const Array *collector = step->binding->slots[slot].array;
        if (!sinks) {
            sinks = NEW_ARRAY(&executor->arena, Sink, count * step->count);
            allowance = sink_allowance(&executor->arena, executor->backend.memory_limit);
        }
        bool is_exact = collector->rank == 0 && collector_is_ordered(collector);
        for (int item = 0; item < count; item++)
            sinks[item * step->count + slot] = (Sink){
                collector, collect_identity(collector),
                .exact = is_exact ? NEW(&executor->arena, ExactSum) : NULL, .allowance = allowance};
    }
    if (sinks)
        PUSH(&executor->lasting, executor->logs, (struct Logs){sinks, count * step->count});
    return sinks;
}

static int64_t bin_count(const Slot *slot) {
    return shape_elements(slot->extent, slot->array->rank);
}

/* A list's item gets room for all its cells. Only what is written is ever touched. */
/* Boxes' bins lie a page apart, as a core prefetches within the pages that it uses, and would take
 * lines from the core that is counting in them. */
static int64_t room_for(const Slot *slot, const Partition *boxes, int item) {
    enum { PAGE = 4096 };
    if (slot->array->collect != COLLECT_LIST)
        return round_up(bin_count(slot) * type_size(partial_type(slot->array)), CACHE_LINE) +
               (boxes->count > 1 ? PAGE : 0);
    Box box = partition_box(boxes, item);
    return round_up((box_cells(&box, boxes->rank) + LIST_SLACK) * type_size(slot->array->type),
                    CACHE_LINE);
}

Buffer *give_sinks_room(Executor *executor, const Step *step, Sink *sinks, const Partition *boxes) {
    Buffer *buffers = NULL;
    FOR_EACH_COLLECTOR(index, step) {
        const Slot *slot = &step->binding->slots[index];
        bool is_list = slot->array->collect == COLLECT_LIST;
        if (slot->array->rank == 0 ||
            (!is_list && !scatter_wants_bins(step->binding, slot, boxes->count)))
            continue;
        int64_t bytes = 0;
        for (int item = 0; item < boxes->count; item++)
            bytes += room_for(slot, boxes, item);
        Buffer *buffer = take_buffer(executor, bytes);
        buffer->next = buffers;
        buffers = buffer;
        bytes = 0;
        for (int item = 0; item < boxes->count && !executor->is_dry; item++) {
            Sink *sink = &sinks[item * step->count + index];
            if (is_list)
                sink->list = sink->list_start = buffer->data + bytes;
            else
                sink->bins = buffer->data + bytes;
            bytes += room_for(slot, boxes, item);
        }
    }
    return buffers;
}

void clear_bins(const Step *step, Sink *sinks) {
    FOR_EACH_COLLECTOR(slot, step)
    if (sinks[slot].bins)
        scatter_clear_bins(sinks[slot].collector, sinks[slot].bins,
                           bin_count(&step->binding->slots[slot]));
}

/* ---- Merging ---- */

typedef struct Merge {
    Task task;
    Sink *sinks; /* of one collector */
    int count, items;
    Window result;
    int64_t elements;
} Merge;

static bool run_merge(const Task *task, int item, Worker *worker) {
    const Merge *merge = (const Merge *)task;
    int stride = task->step->count;
    int64_t piece = ceiling_divide(merge->elements, merge->items);
    bool complete = scatter_merge(merge->sinks, merge->count, stride, &merge->result,
                                  least(piece * item, merge->elements),
                                  least(piece * (item + 1), merge->elements));
    for (int i = 0; i < merge->count; i++)
        complete &= !merge->sinks[(ptrdiff_t)i * stride].out_of_memory;
    if (!complete)
        stop_flag_raise(worker->executor->stop, LK_ERROR_MEMORY);
    return true;
}

static void schedule_merge(Executor *executor, const Step *step, int index, int slot, Sink *sinks,
                           int count) {
    Value *output = step->values[slot];
    const Array *collector = sinks->collector;
    if (collector->from)
        start_as_copy(executor, step, index, output, collector->from->slot);
    else
        place_value(executor, output);
    int64_t elements = value_elements(output), cells = step->binding->cells;
    double cycles = sinks->bins ? 12.0 * (double)elements * count
                                : 20.0 * (double)cells + (collector->from ? 0 : (double)elements);
    int shares = (int)clamped(elements, 1, shares_for(executor, cycles / 4, elements));
    Merge *merge = NEW(&executor->arena, Merge);
    *merge = (Merge){{run_merge, .step = step}, sinks, count, shares, window_of(output), elements};
    add_task(executor, &merge->task, (Pass){shares, .shares = shares}, 0);
}

typedef struct Join {
    Task task;
    const Sink *sinks;
    uintptr_t *into; /* by item */
} Join;

static bool run_join(const Task *task, int item, Worker *worker) {
    (void)worker;
    const Join *join = (const Join *)task;
    const Sink *sink = &join->sinks[(ptrdiff_t)item * task->step->count];
    Span to = {.window.origin = join->into[item]},
         from = {.window.origin = (uintptr_t)sink->list_start};
    copy_span(to, from, sink->list - sink->list_start, LK_U8);
    return true;
}

static void schedule_join(Executor *executor, const Step *step, Value *list, const Sink *sinks,
                          int count) {
    Join *join = NEW(&executor->arena, Join);
    *join = (Join){{run_join, .step = step}, sinks, NEW_ARRAY(&executor->arena, uintptr_t, count)};
    int64_t bytes = 0;
    for (int item = 0; item < count; item++) {
        join->into[item] = (uintptr_t)bytes;
        bytes += sinks[(ptrdiff_t)item * step->count].list -
                 sinks[(ptrdiff_t)item * step->count].list_start;
    }
    int64_t length = executor->is_dry ? step->binding->cells : bytes / type_size(list->type);
    if (length > INT32_MAX)
        error_throw(executor->error, LK_ERROR_RUN, step->place,
                    "the list '%s' has more than %d elements", sinks->collector->name, INT32_MAX);
    list->extent[0] = length;
    uintptr_t origin = place_value(executor, list).origin;
    for (int item = 0; item < count; item++)
        join->into[item] += origin;
    add_task(executor, &join->task,
             (Pass){count,
                    .shares = (int)least(count, shares_for(executor, (double)bytes / 16, length))},
             0);
}

void schedule_merges(Executor *executor, const Step *step, int index, Sink *sinks, int count,
                     Buffer *room) {
    bool has_logs = false;
    if (step->part) { /* the ranks merge all but lists together */
        flush_tasks(executor);
        step->part->take_sinks(step->part->context, step, sinks, count);
    }
    FOR_EACH_COLLECTOR(slot, step) {
        const Array *collector = sinks[slot].collector;
        has_logs |= collector->rank && collector->collect != COLLECT_LIST && !sinks[slot].bins;
        if (collector->rank && collector->collect != COLLECT_LIST && !step->part)
            schedule_merge(executor, step, index, slot, &sinks[slot], count);
    }
    if (has_logs && step->binding->cells >= LARGE_LOG_CELLS) {
        flush_tasks(executor);
        for (int i = 0; i < count * step->count; i++)
            sink_free(&sinks[i]);
    }
    FOR_EACH_COLLECTOR(slot, step) {
        Value *output = step->values[slot];
        if (output->rank && output->extent[0] >= 0)
            continue;
        flush_tasks(executor); /* these end the batch anyway */
        if (output->rank)
            schedule_join(executor, step, output, &sinks[slot], count);
        else
            scalar_store(output->type, &output->single,
                         scatter_total(&sinks[slot], count, step->count));
    }
    for (Buffer *next = NULL; room; room = next) {
        next = room->next;
        free_buffer(executor, room);
    }
}
