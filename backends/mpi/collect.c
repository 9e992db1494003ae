#include "backends/mpi/collect.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backends/reference/bins.h"
#include "backends/reference/scatter.h"
#include "base/numbers.h"

static int64_t nearest_chunk(const Partition *chunks, int64_t row) {
    int64_t nearest = 0;
    for (int chunk = 0; chunk < chunks->count; chunk++) {
        int64_t end = partition_box(chunks, chunk).high[0];
        nearest = llabs(end - row) < llabs(nearest - row) ? end : nearest;
    }
    return nearest;
}

int64_t nearest_cut(const Binding *binding, int axis, int64_t index) {
    const Function *kernel = binding->kernel;
    int64_t extent = binding->domain.high[axis], cut = index;
    for (int i = kernel->input_count; i < kernel->slot_count && 0 < index && index < extent; i++) {
        const Slot *slot = &binding->slots[i];
        if (!collector_is_float_sum(slot->array))
            continue;
        if (slot->array->rank) {
            Partition chunks = scatter_chunks(binding);
            if (chunks.axis == 0)
                return nearest_chunk(&chunks, index);
        } else if (axis == kernel->rank - 1) {
            cut = least(round_down(index + SUM_BLOCK / 2, SUM_BLOCK), extent);
        }
    }
    return cut;
}

Box element_box(const Value *value, int64_t element) {
    Box whole = value_box(value);
    return box_of_cell(&whole, value->rank, element);
}

/* ---- From this rank's sinks ---- */

Partials partials_new(Cluster *cluster, const Step *step) {
    Partials partials = {cluster, step, NEW_ARRAY(&cluster->arena, Collected, step->count)};
    for (int slot = step->input_count; slot < step->count; slot++)
        partials.slots[slot].total = partial_of_nothing(step->binding->slots[slot].array);
    return partials;
}

static void count_record(void *count, Record record) {
    (void)record;
    ++*(int64_t *)count;
}

static void add_record(void *context, Record record) {
    Records *records = context;
    records->items[records->count++] = record;
}

static Records new_records(Cluster *cluster, int64_t capacity) {
    return (Records){(Record *)cluster_scratch(cluster, capacity * (int64_t)sizeof(Record)),
                     .capacity = capacity};
}

static void append(Records *to, const Records *from) {
    if (from->count)
        memcpy(to->items + to->count, from->items, sizeof(Record) * (size_t)from->count);
    to->count += from->count;
}

/* The sinks lie `stride` apart. */
static void take_records(Cluster *cluster, Records *records, const Sink *sinks, int count,
                         int stride) {
    const Sink *end = sinks + (ptrdiff_t)count * stride;
    int64_t total = records->count;
    for (const Sink *sink = sinks; sink < end; sink += stride)
        if (sink->bins)
            sink_visit(sink, count_record, &total);
        else
            total += sink->log.count;
    if (total > INT_MAX)
        error_throw(cluster->ranks.error, LK_ERROR_MEMORY, NOWHERE,
                    "one rank has more than %d emits to pass on from one step", INT_MAX);
    if (total > records->capacity) {
        Records earlier = *records;
        *records = new_records(cluster, total + earlier.count);
        append(records, &earlier);
    }
    for (const Sink *sink = sinks; sink < end; sink += stride)
        if (sink->bins)
            sink_visit(sink, add_record, records);
        else
            append(records, &sink->log);
}

static void take_total(Collected *collected, const Sink *sink) {
    if (collector_is_float_sum(sink->collector))
        exact_sum_merge(&collected->exact, sink->exact);
    else
        collected->total = partial_combine(sink->collector, collected->total, sink->total);
}

void partials_take(void *context, const Step *part, const Sink *sinks, int count) {
    Partials *partials = context;
    for (int slot = part->input_count; slot < part->count; slot++) {
        const Slot *own = &part->binding->slots[slot];
        if (own->array->kind != ARRAY_COLLECTOR || own->array->collect == COLLECT_LIST ||
            partials->step->values[slot]->storage)
            continue;
        Collected *collected = &partials->slots[slot];
        sinks_check_memory(partials->cluster->ranks.error, &sinks[slot], count, part->count);
        if (own->array->rank)
            take_records(partials->cluster, &collected->records, &sinks[slot], count, part->count);
        for (int i = 0; i < count && !own->array->rank; i++)
            take_total(collected, &sinks[(ptrdiff_t)i * part->count + slot]);
    }
}

/* ---- Across the ranks ---- */

typedef struct ScalarCollector {
    const Step *step;
    const Array *array;
} ScalarCollector;

void combine_scalars(Cluster *cluster, Partials *const *steps, int count, bool is_replicated) {
    Ranks *ranks = &cluster->ranks;
    LIST(ScalarCollector) scalars = {0};
    LIST(ExactSum) sums = {0};
    LIST(Partial) totals = {0};
    for (int i = 0; i < count; i++) {
        const Step *step = steps[i]->step;
        for (int slot = step->input_count; slot < step->count; slot++) {
            const Array *array = step->binding->slots[slot].array;
            if (array->rank)
                continue;
            PUSH(&cluster->arena, scalars, (ScalarCollector){step, array});
            if (collector_is_float_sum(array))
                PUSH(&cluster->arena, sums, steps[i]->slots[slot].exact);
            else
                PUSH(&cluster->arena, totals, steps[i]->slots[slot].total);
            value_allocate(cluster, step->values[slot], &(Split){0}, NULL);
        }
    }
    int senders = is_replicated ? 1 : ranks->count;
    Partial *all =
        is_replicated ? totals.items : NEW_ARRAY(&cluster->arena, Partial, senders * totals.count);
    if (!is_replicated && scalars.count)
        ranks_agree(ranks, LK_OK);
    if (!is_replicated && sums.count)
        TOGETHER(ranks, MPI_Allreduce(MPI_IN_PLACE, sums.items,
                                      sums.count * (int)(sizeof(ExactSum) / sizeof(int64_t)),
                                      MPI_INT64_T, MPI_SUM, ranks->communicator));
    if (!is_replicated && totals.count)
        TOGETHER(ranks, MPI_Allgather(totals.items, 2 * totals.count, MPI_INT64_T, all,
                                      2 * totals.count, MPI_INT64_T, ranks->communicator));
    int sums_taken = 0, totals_taken = 0;
    FOR_EACH (scalar, scalars) {
        const Array *array = scalar->array;
        Sink sink = {array, .total = partial_of_nothing(array)};
        if (collector_is_float_sum(array))
            sink.exact = &sums.items[sums_taken++];
        for (int sender = 0; !sink.exact && sender < senders; sender++)
            sink.total =
                partial_combine(array, sink.total, all[sender * totals.count + totals_taken]);
        totals_taken += !sink.exact;
        if (!scatter_total(&sink, 1, 1, value_distribution(scalar->step->values[array->slot]).data))
            throw_unmerged(ranks->error, scalar->step->binding->kernel, array, scalar->step->place,
                           0);
    }
}

static void combine_list(Cluster *cluster, const Collected *collected, const Array *collector,
                         Value *value, bool is_replicated) {
    int64_t count = collected->list ? collected->list->view.shape[0] : 0, *starts = NULL;
    if (!is_replicated) {
        starts = NEW_ARRAY(&cluster->arena, int64_t, cluster->ranks.count + 1);
        ranks_line_up(&cluster->ranks, count, starts);
    }
    value->extent[0] = starts ? starts[cluster->ranks.count] : count;
    if (value->extent[0] > INT32_MAX)
        error_throw(cluster->ranks.error, LK_ERROR_RUN, collector->place,
                    "the list '%s' has more than %d elements", collector->name, INT32_MAX);
    Split split =
        starts ? split_by_rows(cluster, 1, value->extent, starts) : split_none(1, value->extent);
    Distribution list = value_allocate(cluster, value, &split, NULL);
    if (count)
        memcpy(own_rows(cluster, &list, &(lk_mpi_rows){0}).data, collected->list->view.data,
               (size_t)(count * type_size(value->type)));
}

/* Finds the ranks that own an array's elements. */
typedef struct Directory {
    const Value *value;
    const Split *split;
    const int64_t *starts; /* see split_starts() */
    int64_t row_elements;
    int ranks, latest;
    int64_t first, end; /* elements that are all the latest owner's */
} Directory;

static int find_owner(Directory *self, int64_t element) {
    if (!self->starts) {
        Box at = element_box(self->value, element);
        while (!box_contains(&self->split->boxes[self->latest], &at, self->value->rank))
            self->latest = (self->latest + 1) % self->ranks;
        return self->latest;
    }
    int low = 0, high = self->ranks - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (self->starts[middle + 1] * self->row_elements > element)
            high = middle;
        else
            low = middle + 1;
    }
    self->first = self->starts[low] * self->row_elements;
    self->end = self->starts[low + 1] * self->row_elements;
    return self->latest = low;
}

static inline int owner_of(Directory *self, Record record) {
    int64_t element = record.element & ~RECORD_CARRY;
    return element >= self->first && element < self->end ? self->latest : find_owner(self, element);
}

/* Turns counts into where each run starts, and returns their total. */
static int64_t place_runs(const int *counts, int *places, int ranks) {
    int64_t total = 0;
    for (int rank = 0; rank < ranks; total += counts[rank++])
        places[rank] = (int)least(total, INT_MAX);
    return total;
}

/* Leaves this rank's own records in the log. The others go to `others`, unless that is null. */
static void keep_own_records(const Cluster *cluster, Records *log, Directory *directory,
                             Records *others) {
    int64_t kept = 0;
    for (const Record *record = log->items; record < log->items + log->count; record++)
        if (owner_of(directory, *record) == cluster->ranks.own)
            log->items[kept++] = *record;
        else if (others)
            add_record(others, *record);
    log->count = kept;
}

/* The records for a rank's elements, in cell order. */
enum { FROM_EARLIER_RANKS, FROM_ITSELF, FROM_LATER_RANKS, SENDERS };

static void route(Cluster *cluster, Sink *sinks, Directory *directory) {
    Ranks *ranks = &cluster->ranks;
    int count = ranks->count;
    int *sent = NEW_ARRAY(&cluster->arena, int, 4 * count), *sent_at = sent + count;
    int *got = sent_at + count, *got_at = got + count;
    Records others = new_records(cluster, sinks[FROM_ITSELF].log.count);
    keep_own_records(cluster, &sinks[FROM_ITSELF].log, directory, &others);
    Record *sorted = new_records(cluster, others.count).items;
    for (int64_t i = 0; i < others.count; i++)
        sent[owner_of(directory, others.items[i])]++;
    place_runs(sent, sent_at, count);
    for (int64_t i = 0; i < others.count; i++)
        sorted[sent_at[owner_of(directory, others.items[i])]++] = others.items[i];
    place_runs(sent, sent_at, count);

    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, ranks->communicator));
    int64_t total = place_runs(got, got_at, count), earlier = got_at[ranks->own];
    if (total > INT_MAX)
        error_throw(ranks->error, LK_ERROR_MEMORY, sinks->collector->place,
                    "more than %d emits to '%s' are for one rank", INT_MAX, sinks->collector->name);
    Record *received = new_records(cluster, total).items;
    ranks_agree(ranks, LK_OK);
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(Record), MPI_BYTE, &record);
    MPI_Type_commit(&record);
    TOGETHER(ranks, MPI_Alltoallv(sorted, sent, sent_at, record, received, got, got_at, record,
                                  ranks->communicator));
    MPI_Type_free(&record);
    sinks[FROM_EARLIER_RANKS].log = (Records){received, .count = earlier};
    sinks[FROM_LATER_RANKS].log = (Records){received + earlier, .count = total - earlier};
}

/* A sum whose elements mostly get something is added up fastest in bins. Those of 64-bit integers
 * would need the carries. */
static void give_bins(Cluster *cluster, Sink *sinks, int64_t first, int64_t end) {
    const Array *collector = sinks->collector;
    int64_t records = 0, size = bin_size(collector);
    for (int i = 0; i < SENDERS; i++)
        records += sinks[i].log.count;
    if (collector->collect != COLLECT_SUM || size == sizeof(Partial) || 4 * records < end - first)
        return;
    char *bins = cluster_scratch(cluster, (end - first) * size);
    bins_clear(collector, bins, end - first);
    sinks->bins = bins - first * size;
    bins_add_log(collector, sinks->bins, &sinks->log, first, end);
    sinks->log.count = 0;
}

static void combine_array(Partials *partials, int index, int slot, bool is_replicated) {
    Cluster *cluster = partials->cluster;
    const Step *step = partials->step;
    const Array *collector = step->binding->slots[slot].array;
    Value *value = step->values[slot];
    const Value *from = collector->from ? step->values[collector->from->slot] : NULL;
    const Split whole = split_none(value->rank, value->extent);
    Split split = from ? value_distribution(from).split : whole;
    bool ends_whole = from ? !split.boxes : value_is_small(cluster, value);
    if (!split.boxes && !(ends_whole && is_replicated))
        split = split_by_even_rows(cluster, value->rank, value->extent);
    Distribution array = from ? value_allocate_from(cluster, value, &split, from,
                                                    step_updates_in_place(step, index, collector))
                              : value_allocate(cluster, value, &split, NULL);

    Sink sinks[SENDERS];
    for (int i = 0; i < SENDERS; i++)
        sinks[i] = (Sink){.collector = collector};
    sinks[FROM_ITSELF].log = partials->slots[slot].records;
    int64_t row_elements = shape_elements(value->extent + 1, value->rank - 1), refused_bytes = 0;
    Directory directory = {value, &split, split_starts(cluster, &split), row_elements,
                           .ranks = cluster->ranks.count};
    if (!is_replicated)
        route(cluster, sinks, &directory);
    else if (split.boxes)
        keep_own_records(cluster, &sinks[FROM_ITSELF].log, &directory, NULL);
    Box own = split_box(&split, cluster->ranks.own);
    Window window = own_window(&array);
    int64_t first = own.low[0] * row_elements, end = own.high[0] * row_elements;
    if (box_cells(&own, value->rank) == end - first && !value->planes)
        give_bins(cluster, sinks, first, end);
    bool merged = !box_cells(&own, value->rank) ||
                  scatter_merge(sinks, SENDERS, 1, &window, first, end, &refused_bytes);
    if (refused_bytes || (collector_is_checked(collector) && !ranks_least(&cluster->ranks, merged)))
        throw_unmerged(cluster->ranks.error, step->binding->kernel, collector, step->place,
                       refused_bytes);
    if (ends_whole && split.boxes)
        value_redistribute(cluster, value, &whole);
}

void combine_arrays(Partials *partials, int index, bool is_replicated) {
    const Step *step = partials->step;
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *array = step->binding->slots[slot].array;
        if (array->kind != ARRAY_COLLECTOR || array->rank == 0 || step->values[slot]->storage)
            continue;
        if (array->collect == COLLECT_LIST)
            combine_list(partials->cluster, &partials->slots[slot], array, step->values[slot],
                         is_replicated);
        else
            combine_array(partials, index, slot, is_replicated);
    }
}
