#include "mpi/collect.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "mpi/share.h"
#include "plan/scatter.h"

static bool is_float_sum(const Array *array) {
    return array->kind == ARRAY_COLLECTOR && array->collect == COLLECT_SUM &&
           type_is_float(array->type);
}

bool collects(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (result->array->kind == ARRAY_COLLECTOR)
            return true;
    return false;
}

bool collects_arrays(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (result->array->kind == ARRAY_COLLECTOR && result->rank)
            return true;
    return false;
}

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
        if (!is_float_sum(slot->array))
            continue;
        if (slot->array->rank) {
            Partition chunks = scatter_chunks(binding);
            if (chunks.axis == 0 && scatter_wants_bins(binding, slot, chunks.count))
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
        harvest.slots[slot].total = collect_identity(step->binding->slots[slot].array);
    return harvest;
}

static void add_record(Arena *arena, Collected *collected, Record record) {
    if (collected->records.count == INT_MAX / 2)
        error_throw(arena->error, LK_ERROR_MEMORY, NOWHERE,
                    "one rank has more than %d emits to pass on from one step", INT_MAX / 2);
    PUSH(arena, collected->records, record);
}

static void take_sink(Arena *arena, Collected *collected, const Slot *slot, const Sink *sink) {
    const Array *collector = slot->array;
    if (sink->out_of_memory)
        error_need(arena->error, NULL);
    if (collector->rank == 0 && is_float_sum(collector))
        exact_sum_merge(&collected->exact, sink->exact);
    else if (collector->rank == 0)
        collected->total = collect_combine(collector, collected->total, sink->total);
    for (int64_t i = 0; i < sink->log_count; i++)
        add_record(arena, collected, sink->log[i]);

    Type type = partial_type(collector);
    int64_t bins =
        sink->bins && collector->rank ? shape_elements(slot->extent, collector->rank) : 0;
    int64_t identity = collect_identity(collector).whole;
    for (int64_t element = 0; element < bins; element++) {
        Scalar partial = scalar_load(type, sink->bins + element * type_size(type));
        if (partial.whole != identity)
            add_record(arena, collected, (Record){element, partial});
    }
}

void harvest_take(void *context, const Step *part, const Sink *sinks, int count) {
    Harvest *harvest = context;
    for (int slot = part->input_count; slot < part->count; slot++) {
        const Slot *own = &part->binding->slots[slot];
        if (own->array->kind != ARRAY_COLLECTOR || own->array->collect == COLLECT_LIST)
            continue;
        for (int i = 0; i < count; i++)
            take_sink(&harvest->cluster->arena, &harvest->slots[slot], own,
                      &sinks[(ptrdiff_t)i * part->count + slot]);
    }
}

/* ---- Across the ranks ---- */

static void finish_scalar(Cluster *cluster, Collected *collected, const Array *collector,
                          Value *value, bool everywhere) {
    Ranks *ranks = &cluster->ranks;
    char *element = value_allocate(cluster, value, NULL);
    Scalar *totals = NEW_ARRAY(&cluster->arena, Scalar, ranks->count);
    if (!everywhere)
        ranks_agree(ranks, LK_OK);
    if (!everywhere && is_float_sum(collector)) {
        TOGETHER(ranks,
                 MPI_Allreduce(MPI_IN_PLACE, &collected->exact, sizeof(ExactSum) / sizeof(int64_t),
                               MPI_INT64_T, MPI_SUM, ranks->communicator));
    } else if (!everywhere) {
        TOGETHER(ranks, MPI_Allgather(&collected->total, 1, MPI_INT64_T, totals, 1, MPI_INT64_T,
                                      ranks->communicator));
        collected->total = totals[0];
        for (int rank = 1; rank < ranks->count; rank++)
            collected->total = collect_combine(collector, collected->total, totals[rank]);
    }
    Sink sink = {collector, collected->total, .exact = &collected->exact};
    scalar_store(value->type, element, scatter_total(&sink, 1, 1));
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
    Record *sorted = (Record *)cluster_scratch(cluster, sink->log_count * (int64_t)sizeof(Record));
    for (int64_t i = 0; i < sink->log_count; i++)
        sent[rank_of_row(starts, count, sink->log[i].element / row_elements)]++;
    place_runs(sent, sent_at, count);
    for (int64_t i = 0; i < sink->log_count; i++)
        sorted[sent_at[rank_of_row(starts, count, sink->log[i].element / row_elements)]++] =
            sink->log[i];
    place_runs(sent, sent_at, count);

    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, ranks->communicator));
    sink->log_count = place_runs(got, got_at, count);
    if (sink->log_count > INT_MAX)
        error_throw(ranks->error, LK_ERROR_MEMORY, sink->collector->place,
                    "more than %d emits to '%s' are for one rank", INT_MAX, sink->collector->name);
    sink->log = (Record *)cluster_scratch(cluster, sink->log_count * (int64_t)sizeof(Record));
    ranks_agree(ranks, LK_OK);
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(Record), MPI_BYTE, &record);
    MPI_Type_commit(&record);
    TOGETHER(ranks, MPI_Alltoallv(sorted, sent, sent_at, record, sink->log, got, got_at, record,
                                  ranks->communicator));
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
    Sink sink = {collector, .log = collected->records.items, .log_count = collected->records.count};
    int64_t row_elements = shape_elements(value->extent + 1, value->rank - 1);
    if (!everywhere)
        route(cluster, &sink, starts, row_elements);
    Rows rows = rows_of_rank(starts, value->extent[0], cluster->ranks.own);
    Value part = *value;
    part.rows = &rows;
    Window window = value_window(&part, own);
    if (value_elements(&part) &&
        !scatter_merge(&sink, 1, 1, &window, rows.first * row_elements, rows.end * row_elements))
        error_need(cluster->ranks.error, NULL);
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
            finish_scalar(harvest->cluster, collected, array, step->values[slot], everywhere);
        else
            finish_array(harvest, index, slot, everywhere);
    }
}
