#include "backends/mpi/collect.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backends/mpi/share.h"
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

int64_t nearest_cut(const Binding *binding, int64_t row) {
    const Function *kernel = binding->kernel;
    int64_t extent = binding->domain.high[0], cut = row;
    for (int i = kernel->input_count; i < kernel->slot_count && 0 < row && row < extent; i++) {
        const Slot *slot = &binding->slots[i];
        if (!collector_is_float_sum(slot->array))
            continue;
        if (slot->array->rank) {
            Partition chunks = scatter_chunks(binding);
            if (chunks.axis == 0)
                return nearest_chunk(&chunks, row);
        } else if (kernel->rank == 1) {
            cut = least(round_down(row + SUM_BLOCK / 2, SUM_BLOCK), extent);
        }
    }
    return cut;
}

/* ---- From this rank's sinks ---- */

Harvest harvest_new(Cluster *cluster, const Step *step) {
    Harvest harvest = {cluster, step, NEW_ARRAY(&cluster->arena, Collected, step->count)};
    for (int slot = step->input_count; slot < step->count; slot++)
        harvest.slots[slot].total = partial_of_nothing(step->binding->slots[slot].array);
    return harvest;
}

typedef struct Taking {
    Arena *arena;
    Collected *collected;
} Taking;

static void add_record(void *context, Record record) {
    const Taking *taking = context;
    if (taking->collected->records.count == INT_MAX / 2)
        error_throw(taking->arena->error, LK_ERROR_MEMORY, NOWHERE,
                    "one rank has more than %d emits to pass on from one step", INT_MAX / 2);
    PUSH(taking->arena, taking->collected->records, record);
}

static void take_sink(Arena *arena, Collected *collected, const Sink *sink) {
    const Array *collector = sink->collector;
    sinks_check_memory(arena->error, sink, 1, 1);
    if (collector->rank)
        sink_visit(sink, add_record, &(Taking){arena, collected});
    else if (collector_is_float_sum(collector))
        exact_sum_merge(&collected->exact, sink->exact);
    else
        collected->total = partial_combine(collector, collected->total, sink->total);
}

void harvest_take(void *context, const Step *part, const Sink *sinks, int count) {
    Harvest *harvest = context;
    for (int slot = part->input_count; slot < part->count; slot++) {
        const Slot *own = &part->binding->slots[slot];
        if (own->array->kind != ARRAY_COLLECTOR || own->array->collect == COLLECT_LIST)
            continue;
        for (int i = 0; i < count; i++)
            take_sink(&harvest->cluster->arena, &harvest->slots[slot],
                      &sinks[(ptrdiff_t)i * part->count + slot]);
    }
}

/* ---- Across the ranks ---- */

static void finish_scalar(Cluster *cluster, const Step *step, Collected *collected,
                          const Array *collector, bool everywhere) {
    Ranks *ranks = &cluster->ranks;
    char *element = value_allocate(cluster, step->values[collector->slot], NULL);
    Partial *totals = NEW_ARRAY(&cluster->arena, Partial, ranks->count);
    if (!everywhere)
        ranks_agree(ranks, LK_OK);
    if (!everywhere && collector_is_float_sum(collector)) {
        TOGETHER(ranks,
                 MPI_Allreduce(MPI_IN_PLACE, &collected->exact, sizeof(ExactSum) / sizeof(int64_t),
                               MPI_INT64_T, MPI_SUM, ranks->communicator));
    } else if (!everywhere) {
        TOGETHER(ranks, MPI_Allgather(&collected->total, 2, MPI_INT64_T, totals, 2, MPI_INT64_T,
                                      ranks->communicator));
        collected->total = totals[0];
        for (int rank = 1; rank < ranks->count; rank++)
            collected->total = partial_combine(collector, collected->total, totals[rank]);
    }
    Sink sink = {collector, .total = collected->total, .exact = &collected->exact};
    if (!scatter_total(&sink, 1, 1, element))
        throw_unmerged(ranks->error, step->binding->kernel, collector, step->place, 0);
}

static void finish_list(Cluster *cluster, const Collected *collected, const Array *collector,
                        Value *value, bool everywhere) {
    int64_t count = collected->list ? collected->list->view.shape[0] : 0, *starts = NULL;
    if (!everywhere) {
        starts = NEW_ARRAY(&cluster->arena, int64_t, cluster->ranks.count + 1);
        ranks_line_up(&cluster->ranks, count, starts);
    }
    value->extent[0] = starts ? starts[cluster->ranks.count] : count;
    if (value->extent[0] > INT32_MAX)
        error_throw(cluster->ranks.error, LK_ERROR_RUN, collector->place,
                    "the list '%s' has more than %d elements", collector->name, INT32_MAX);
    char *own = value_allocate(cluster, value, starts);
    if (count)
        memcpy(own, collected->list->view.data, (size_t)(count * type_size(value->type)));
}

/* Turns counts into where each run starts, and returns their total. */
static int64_t place_runs(const int *counts, int *places, int ranks) {
    int64_t total = 0;
    for (int rank = 0; rank < ranks; total += counts[rank++])
        places[rank] = (int)least(total, INT_MAX);
    return total;
}

/* Replaces the sink's log with the records, from all ranks, for this rank's rows. */
static void route(Cluster *cluster, Sink *sink, const int64_t *starts, int64_t row_elements) {
    Ranks *ranks = &cluster->ranks;
    int count = ranks->count;
    int *sent = NEW_ARRAY(&cluster->arena, int, 4 * count), *sent_at = sent + count;
    int *got = sent_at + count, *got_at = got + count;
    Record *sorted = (Record *)cluster_scratch(cluster, sink->log.count * (int64_t)sizeof(Record));
    for (int64_t i = 0; i < sink->log.count; i++)
        sent[rank_of_row(starts, count,
                         (sink->log.items[i].element & ~RECORD_CARRY) / row_elements)]++;
    place_runs(sent, sent_at, count);
    for (int64_t i = 0; i < sink->log.count; i++)
        sorted[sent_at[rank_of_row(
            starts, count, (sink->log.items[i].element & ~RECORD_CARRY) / row_elements)]++] =
            sink->log.items[i];
    place_runs(sent, sent_at, count);

    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, ranks->communicator));
    sink->log.count = place_runs(got, got_at, count);
    if (sink->log.count > INT_MAX)
        error_throw(ranks->error, LK_ERROR_MEMORY, sink->collector->place,
                    "more than %d emits to '%s' are for one rank", INT_MAX, sink->collector->name);
    sink->log.items = (Record *)cluster_scratch(cluster, sink->log.count * (int64_t)sizeof(Record));
    ranks_agree(ranks, LK_OK);
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(Record), MPI_BYTE, &record);
    MPI_Type_commit(&record);
    TOGETHER(ranks, MPI_Alltoallv(sorted, sent, sent_at, record, sink->log.items, got, got_at,
                                  record, ranks->communicator));
    MPI_Type_free(&record);
}

/* Whether the collector may take over the memory of the array that it starts from. */
static bool updates_in_place(const Step *step, int index, const Array *collector) {
    int heirs = 0;
    FOR_EACH (result, step->binding->kernel->results)
        heirs += result->array->from == collector->from;
    return heirs == 1 && step_consumes(step, index, collector->from->slot);
}

static void finish_array(Harvest *harvest, int index, int slot, bool everywhere) {
    Cluster *cluster = harvest->cluster;
    const Step *step = harvest->step;
    const Array *collector = step->binding->slots[slot].array;
    Value *value = step->values[slot];
    const Value *from = collector->from ? step->values[collector->from->slot] : NULL;
    const int64_t *starts = from ? value_spread(from).starts : NULL;
    bool ends_whole = from ? !starts : value_is_small(cluster, value);
    if (!starts && !(ends_whole && everywhere))
        starts = even_starts(cluster, value->extent[0]);
    char *own = from ? value_allocate_from(cluster, value, starts, from,
                                           updates_in_place(step, index, collector))
                     : value_allocate(cluster, value, starts);

    Collected *collected = &harvest->slots[slot];
    Sink sink = {collector, .log = {collected->records.items, .count = collected->records.count}};
    int64_t row_elements = shape_elements(value->extent + 1, value->rank - 1);
    if (!everywhere)
        route(cluster, &sink, starts, row_elements);
    Rows rows = rows_of_rank(starts, value->extent[0], cluster->ranks.own);
    Value part = *value;
    part.rows = &rows;
    Window window = value_window(&part, own);
    int64_t refused_bytes = 0;
    bool merged =
        !value_elements(&part) || scatter_merge(&sink, 1, 1, &window, rows.first * row_elements,
                                                rows.end * row_elements, &refused_bytes);
    if (refused_bytes || (collector_is_checked(collector) && !ranks_least(&cluster->ranks, merged)))
        throw_unmerged(cluster->ranks.error, step->binding->kernel, collector, step->place,
                       refused_bytes);
    if (ends_whole)
        value_unsplit(cluster, value);
}

void harvest_finish(Harvest *harvest, int index, bool everywhere) {
    const Step *step = harvest->step;
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *array = step->binding->slots[slot].array;
        Collected *collected = &harvest->slots[slot];
        if (array->kind != ARRAY_COLLECTOR)
            continue;
        if (array->collect == COLLECT_LIST)
            finish_list(harvest->cluster, collected, array, step->values[slot], everywhere);
        else if (array->rank == 0)
            finish_scalar(harvest->cluster, step, collected, array, everywhere);
        else
            finish_array(harvest, index, slot, everywhere);
    }
}
