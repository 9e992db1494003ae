/* A kernel's collectors: sinks for its items, and the passes that merge them. */
#include "backends/cpu/executor.h"
#include "backends/cpu/sharing.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "ir/emits.h"

enum { SHARE_OF_LIMIT = 4 }; /* the sinks of one step plan on a part of the memory limit */

#define FOR_EACH_COLLECTOR(slot, step)                                                             \
    for (int slot = (step)->input_count; (slot) < (step)->count; (slot)++)                         \
        if ((step)->binding->slots[slot].array->kind == ARRAY_COLLECTOR)

Sink *new_sinks(Executor *executor, const Step *step, int count) {
    Sink *sinks = NULL;
    _Atomic int64_t *allowance = NULL;
    FOR_EACH_COLLECTOR (slot, step) {
        const Slot *own = &step->binding->slots[slot];
        if (!sinks) {
            sinks = NEW_ARRAY(&executor->arena, Sink, count * step->count);
            allowance = sink_allowance(&executor->arena, executor->backend.memory_limit);
        }
        bool is_exact = own->array->rank == 0 && collector_is_float_sum(own->array);
        for (int item = 0; item < count; item++) {
            Sink *sink = &sinks[item * step->count + slot];
            *sink = sink_new(own->array, shape_elements(own->extent, own->array->rank),
                             is_exact ? NEW(&executor->arena, ExactSum) : NULL);
            sink->allowance = allowance;
        }
    }
    if (sinks)
        PUSH(&executor->lasting, executor->logs, (struct Logs){sinks, count * step->count});
    return sinks;
}

static int64_t memory_for_sinks(const Executor *executor) {
    int64_t limit = executor->backend.memory_limit;
    return limit ? limit / SHARE_OF_LIMIT : INT64_MAX;
}

/* Boxes' bins lie a page apart, as a core prefetches within the pages that it uses, and would take
 * lines from the core that is counting in them. A list gets room for all its cells, of which only
 * what is written is ever touched. */
static int64_t room_for(const Sink *sink, const Partition *boxes, int item) {
    enum { PAGE = 4096 };
    const Array *collector = sink->collector;
    if (collector->collect != COLLECT_LIST)
        return round_up(sink->elements * bin_size(collector), CACHE_LINE) +
               (boxes->count > 1 ? PAGE : 0);
    Box box = partition_box(boxes, item);
    return round_up((box_cells(&box, boxes->rank) + LIST_SLACK) * type_size(collector->type),
                    CACHE_LINE);
}

bool has_growing_list(const Executor *executor, const Step *step) {
    int64_t bytes = 0;
    FOR_EACH_COLLECTOR (slot, step)
        if (step->binding->slots[slot].array->collect == COLLECT_LIST)
            bytes += step->binding->cells * type_size(step->values[slot]->type);
    return bytes > memory_for_sinks(executor);
}

Buffer *give_sinks_room(Executor *executor, const Step *step, Sink *sinks, const Sharing *sharing) {
    const Partition *boxes = &sharing->boxes;
    Buffer *buffers = NULL;
    FOR_EACH_COLLECTOR (index, step) {
        const Slot *slot = &step->binding->slots[index];
        bool is_list = slot->array->collect == COLLECT_LIST;
        Destination destination = destination_of(executor, step, slot, sharing);
        if (slot->array->rank == 0 ||
            (is_list ? has_growing_list(executor, step) : destination < TO_PRIVATE_BINS))
            continue;
        int copies = destination == TO_SHARED_BINS ? 1 : boxes->count;
        int64_t bytes = 0;
        for (int box = 0; box < copies; box++)
            bytes += room_for(&sinks[index], boxes, box);
        Buffer *buffer = take_buffer(executor, bytes, "a kernel's emits");
        buffer->next = buffers;
        buffers = buffer;
        bytes = 0;
        for (int item = 0; item < boxes->count * sharing->owners; item++) {
            Sink *sink = &sinks[item * step->count + index];
            char *room = executor->is_dry ? NULL : buffer->data + bytes;
            if (is_list)
                sink->list = sink->list_start = room;
            else
                sink->bins = room;
            assign_elements(sink, slot, sharing, destination, item);
            if (copies > 1 && (item + 1) % sharing->owners == 0)
                bytes += room_for(sink, boxes, item / sharing->owners);
        }
    }
    return buffers;
}

Window open_collector(Executor *executor, const Step *step, int index, int slot, Sink *sinks,
                      const Sharing *sharing) {
    const Slot *own = &step->binding->slots[slot];
    Value *output = step->values[slot];
    const Value *from = own->array->from ? step->values[own->array->from->slot] : NULL;
    if (destination_of(executor, step, own, sharing) != TO_RESULT)
        return window_dense(NULL, output->type, output->rank, output->extent);
    bool needs_copy = !from || needs_copy_to_store(&executor->arena, step, own->array);
    if (own->array->is_covered || output->room ||
        (needs_copy && !own->array->is_swept &&
         sets_every_element(step->binding->kernel, own->array)))
        place_value(executor, output);
    else if (needs_copy)
        place_copy(executor, step, output, from);
    else
        start_as_copy(executor, step, index, slot, own->array->from->slot);
    for (int item = 0; item < sharing->boxes.count * sharing->owners; item++) {
        Sink *sink = &sinks[item * step->count + slot];
        sink->is_direct = true;
        assign_elements(sink, own, sharing, TO_RESULT, item);
    }
    uses(executor, LK_INVERT, !own->array->is_swept);
    return window_of(output);
}

static double start_observing(const Worker *worker) {
    return worker && worker->executor->merge_observer ? clock_seconds() : 0;
}

static void end_observing(const Worker *worker, const Step *step, const Sink *sink, double start) {
    if (start > 0)
        worker->executor->merge_observer(worker->executor->observer_context, worker->number, step,
                                         sink->collector->slot, start, clock_seconds());
}

void clear_bins(const Worker *worker, const Step *step, Sink *sinks) {
    FOR_EACH_COLLECTOR (slot, step) {
        const Sink *sink = &sinks[slot];
        if (!sink->bins)
            continue;
        double start = start_observing(worker);
        bins_clear(sink->collector, sink->bins + sink->first_owned * bin_size(sink->collector),
                   sink->owned);
        end_observing(worker, step, sink, start);
    }
}

bool reserve_lists(const Step *step, Sink *sinks, int64_t cells) {
    bool reserved = true;
    FOR_EACH_COLLECTOR (slot, step) {
        Sink *sink = &sinks[slot];
        if (sink->collector->collect == COLLECT_LIST)
            reserved &= sink->discards ? !sink->refused_bytes : sink_reserve_list(sink, cells);
    }
    return reserved;
}

/* ---- Cells that emit more than a group of lanes can put in order ---- */

bool has_lost_order(const Step *step, const Sink *sinks) {
    bool lost = false;
    FOR_EACH_COLLECTOR (slot, step)
        lost |= sinks[slot].lost_order;
    return lost;
}

bool emit_cell_by_cell(const Step *step, Launch launch, bool (*run)(void *context, Launch launch),
                       void *context) {
    Sink *sinks = launch.sinks, again[step->count];
    ExactSum unused_sum = {0};
    Scalar unused_list[2 * LIST_SLACK];
    FOR_EACH_COLLECTOR (slot, step) {
        Sink *sink = &sinks[slot];
        if (sink->lost_order)
            sink_free(sink);
        again[slot] = sink_new(sink->collector, sink->elements, &unused_sum);
        again[slot].bins = sink->lost_order ? sink->bins : NULL;
        again[slot].first_owned = sink->first_owned;
        again[slot].owned = sink->owned;
        again[slot].has_rivals = sink->has_rivals;
        again[slot].allowance = sink->allowance;
        again[slot].has_one_lane = true;
        again[slot].discards = !sink->lost_order;
    }
    clear_bins(NULL, step, again);
    Box box = launch.box;
    int rank = step->binding->kernel->rank;
    bool succeeded = true;
    launch.sinks = again;
    for (int64_t cell = 0, cells = box_cells(&box, rank); cell < cells && succeeded; cell++) {
        FOR_EACH_COLLECTOR (slot, step)
            again[slot].list = (char *)unused_list;
        launch.box = box_of_cell(&box, rank, cell);
        succeeded = run(context, launch) && !atomic_load(launch.stop);
    }
    FOR_EACH_COLLECTOR (slot, step)
        if (sinks[slot].lost_order)
            sinks[slot] = again[slot];
    return succeeded;
}

/* ---- Merging ---- */

typedef struct Merge {
    Task task;
    Sink *sinks; /* of one collector */
    int count, stride, items;
    Window result; /* none while the first sink absorbs the others */
    atomic_bool failed;
    _Atomic int64_t refused_bytes;
} Merge;

static bool run_merge(const Task *task, int item, Worker *worker) {
    double start = start_observing(worker);
    Merge *merge = (Merge *)task;
    int stride = merge->stride;
    int64_t elements = merge->sinks->elements, piece = ceiling_divide(elements, merge->items);
    int64_t first = least(piece * item, elements), end = least(first + piece, elements),
            refused = 0;
    if (!merge->result.origin) {
        scatter_absorb(merge->sinks, merge->count, stride, first, end);
    } else if (!scatter_merge(merge->sinks, merge->count, stride, &merge->result, first, end,
                              &refused)) {
        merge->failed = true;
        merge->refused_bytes += refused;
    }
    end_observing(worker, task->step, merge->sinks, start);
    return true;
}

static Merge *add_merge(Executor *executor, const Step *step, Sink *sinks, int count, int owners,
                        Window result) {
    double elements = (double)sinks->elements;
    double cycles =
        sinks->bins ? 12 * elements * count
                    : 20.0 * (double)step->binding->cells + (sinks->collector->from ? 0 : elements);
    int shares =
        (int)clamped(sinks->elements, 1, shares_for(executor, cycles / 4, sinks->elements));
    Merge *merge = NEW(&executor->arena, Merge);
    *merge = (Merge){{run_merge, .step = step}, sinks,  count,
                     owners * step->count,      shares, .result = result};
    add_task(executor, &merge->task, (Pass){shares, .shares = shares}, 0);
    return merge;
}

int items_in_wave(const Executor *executor, const Step *step, const Sink *sinks, int items,
                  int shares) {
    int64_t bytes = 0; /* the most that one item's sinks take: a full log, and then bins */
    FOR_EACH_COLLECTOR (slot, step) {
        const Sink *sink = &sinks[slot];
        if (sink->collector->rank && sink->collector->collect != COLLECT_LIST && !sink->bins &&
            !sink->is_direct)
            bytes +=
                most(sink->elements / 2, step_cells(step) / items * sink->collector->emits.most) *
                    (int64_t)sizeof(Record) +
                sink->elements * bin_size(sink->collector);
    }
    return bytes && !executor->is_dry ? (int)clamped(memory_for_sinks(executor) / bytes, 1, shares)
                                      : items;
}

void end_wave(Executor *executor, const Step *step, Sink *sinks, int count) {
    flush_tasks(executor);
    FOR_EACH_COLLECTOR (slot, step) {
        if (step_may_absorb(step, sinks[slot].collector) &&
            scatter_should_absorb(&sinks[slot], count, step->count) &&
            sink_make_bins(&sinks[slot])) {
            add_merge(executor, step, &sinks[slot], count, 1, (Window){0});
            flush_tasks(executor);
            for (int item = 1; item < count; item++)
                sink_free(&sinks[item * step->count + slot]);
        }
        sinks_check_memory(executor->error, &sinks[slot], count, step->count);
    }
}

static void merge_array(Executor *executor, const Step *step, int index, int slot, Sink *sinks,
                        int boxes, int owners) {
    int count = boxes * owners;
    Value *output = step->values[slot];
    const Array *collector = sinks->collector;
    if (collector->from)
        start_as_copy(executor, step, index, slot, collector->from->slot);
    else
        place_value(executor, output);
    if (sinks->elements == 0)
        return;
    const Merge *merge = add_merge(executor, step, sinks, boxes, owners, window_of(output));
    flush_tasks(executor);
    sinks_check_memory(executor->error, sinks, count, step->count);
    if (merge->failed)
        throw_unmerged(executor->error, step->binding->kernel, collector, step->place,
                       merge->refused_bytes);
    for (int item = 0; item < count; item++)
        sink_free(&sinks[(ptrdiff_t)item * step->count]);
}

typedef struct Join {
    Task task;
    const Sink *sinks;
    uintptr_t *into; /* by item */
} Join;

static bool run_join(const Task *task, int item, Worker *worker) {
    double start = start_observing(worker);
    const Join *join = (const Join *)task;
    const Sink *sink = &join->sinks[(ptrdiff_t)item * task->step->count];
    Span to = {.window.origin = join->into[item]},
         from = {.window.origin = (uintptr_t)sink->list_start};
    copy_span(to, from, sink->list - sink->list_start, LK_U8);
    end_observing(worker, task->step, sink, start);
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
                     int owners, Buffer *room) {
    if (step->part) { /* the ranks merge all but lists together */
        flush_tasks(executor);
        step->part->take_sinks(step->part->context, step, sinks, count);
    }
    FOR_EACH_COLLECTOR (slot, step) {
        const Array *collector = sinks[slot].collector;
        Value *output = step->values[slot];
        if (collector->collect == COLLECT_LIST) {
            flush_tasks(executor);
            sinks_check_memory(executor->error, &sinks[slot], count, step->count);
            schedule_join(executor, step, output, &sinks[slot], count);
        } else if (step->part || sinks[slot].is_direct) {
            continue;
        } else if (collector->rank) {
            merge_array(executor, step, index, slot, &sinks[slot], count, owners);
        } else {
            flush_tasks(executor);
            if (scatter_total(&sinks[slot], count, owners * step->count, &output->single))
                continue;
            if (!executor->backend.replaying) /* an earlier step, run out of turn, may fail too */
                throw_fault(executor);
            throw_unmerged(executor->error, step->binding->kernel, collector, step->place, 0);
        }
    }
    for (Buffer *next = NULL; room; room = next) {
        next = room->next;
        free_buffer(executor, room);
    }
}
