#include "plan/scatter.h"

#include "base/memory.h"
#include "base/numbers.h"

enum {
    MOST_CHUNKS = 64,
    CHUNK_CELLS = 1 << 14, /* the fewest that are worth a chunk */
    CELLS_PER_BIN = 4      /* below which clearing and merging a private copy costs too much */
};

Partition partition_of(const Box *domain, int rank, int wanted, int64_t row_unit) {
    int64_t units[MAX_RANK] = {1, 1, 1, 1};
    units[rank - 1] = row_unit;
    return partition_in_units(domain, rank, wanted, units);
}

Partition partition_in_units(const Box *domain, int rank, int wanted, const int64_t *axis_units) {
    Partition partition = {*domain, rank, .cuts = 1, .unit = 1, .count = 1};
    if (box_cells(domain, rank) == 0)
        return partition;
    for (;; partition.axis++) {
        bool is_last = partition.axis == rank - 1;
        /* An axis that is cut into single indices can keep no unit. */
        int64_t extent = domain->high[partition.axis] - domain->low[partition.axis];
        bool has_room = extent / axis_units[partition.axis] * partition.count >= wanted;
        partition.unit = is_last || has_room ? axis_units[partition.axis] : 1;
        int64_t units = ceiling_divide(domain->high[partition.axis], partition.unit) -
                        floor_divide(domain->low[partition.axis], partition.unit);
        partition.cuts = least(units, ceiling_divide(wanted, partition.count));
        partition.count *= (int)partition.cuts;
        if (is_last || partition.count >= wanted)
            return partition;
    }
}

Box partition_box(const Partition *partition, int index) {
    Box box = partition->domain;
    if (partition->count == 1)
        return box;
    int axis = partition->axis;
    int64_t unit = partition->unit, cut = index % partition->cuts, outer = index / partition->cuts;
    int64_t first = floor_divide(box.low[axis], unit),
            units = ceiling_divide(box.high[axis], unit) - first;
    box.low[axis] = most(box.low[axis], (first + units * cut / partition->cuts) * unit);
    box.high[axis] = least(box.high[axis], (first + units * (cut + 1) / partition->cuts) * unit);
    while (axis-- > 0) {
        int64_t extent = box.high[axis] - box.low[axis];
        box.low[axis] += outer % extent;
        box.high[axis] = box.low[axis] + 1;
        outer /= extent;
    }
    return box;
}

static bool is_float_sum(const Array *array) {
    return array->kind == ARRAY_COLLECTOR && array->collect == COLLECT_SUM &&
           type_is_float(array->type);
}

/* The most elements in a float sum into an array, or -1 without one. */
static int64_t most_summed_bins(const Binding *binding) {
    int64_t bins = -1;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++) {
        const Slot *slot = &binding->slots[i];
        if (is_float_sum(slot->array) && slot->array->rank)
            bins = most(bins, shape_elements(slot->extent, slot->array->rank));
    }
    return bins;
}

bool scatter_has_chunks(const Binding *binding) {
    return most_summed_bins(binding) >= 0;
}

Partition scatter_chunks(const Binding *binding) {
    int64_t chunks =
        binding->cells / most(CHUNK_CELLS, most_summed_bins(binding) * 2 * CELLS_PER_BIN);
    /* With many bins the emits are logged, and added as one sequence however they are cut. */
    int64_t wanted = chunks >= 2 ? chunks : binding->cells / CHUNK_CELLS;
    return partition_of(&binding->domain, binding->kernel->rank,
                        (int)clamped(wanted, 1, MOST_CHUNKS), SUM_BLOCK);
}

bool scatter_wants_bins(const Binding *binding, const Slot *collector, int sinks) {
    int64_t bins = shape_elements(collector->extent, collector->array->rank);
    return collector->array->collect != COLLECT_SET &&
           capped_product(bins, sinks) <=
               most(binding->cells / (sinks > 1 ? CELLS_PER_BIN : 1), 1024);
}

void scatter_clear_bins(const Array *collector, char *bins, int64_t count) {
    Type type = partial_type(collector);
    Scalar identity = collect_identity(collector);
    for (int64_t i = 0; i < count; i++)
        scalar_store(type, bins + i * type_size(type), identity);
}

char *window_at(const Window *window, int rank, int64_t element) {
    int64_t index[MAX_RANK] = {0};
    for (int axis = rank - 1; axis > 0; axis--) {
        index[axis] = element % window->extent[axis];
        element /= window->extent[axis];
    }
    index[0] = element;
    return window_element(window, rank, index);
}

/* ---- Merging ---- */

typedef struct Merge {
    const Array *collector;
    const Sink *sinks, *sinks_end;
    int stride;
    const Window *result;
    int64_t first, end;
} Merge;

void scatter_combine(const Array *collector, char *address, Scalar partial) {
    if (collector->collect < COLLECT_SET && partial.whole == collect_identity(collector).whole)
        return; /* so that an element which gets nothing keeps every bit, whatever the method */
    Scalar old = scalar_cast(partial_type(collector), collector->type,
                             scalar_load(collector->type, address));
    scalar_store(collector->type, address,
                 collect_finish(collector, collect_combine(collector, old, partial)));
}

static void combine_into(const Merge *merge, int64_t element, Scalar partial) {
    scatter_combine(merge->collector, window_at(merge->result, merge->collector->rank, element),
                    partial);
}

static void merge_bins(const Merge *merge) {
    Type type = partial_type(merge->collector);
    for (int64_t element = merge->first; element < merge->end; element++) {
        Scalar partial = collect_identity(merge->collector);
        for (const Sink *sink = merge->sinks; sink < merge->sinks_end; sink += merge->stride)
            partial = collect_combine(merge->collector, partial,
                                      scalar_load(type, sink->bins + element * type_size(type)));
        combine_into(merge, element, partial);
    }
}

#define FOR_EACH_RECORD(record, merge)                                                             \
    for (const Sink *sink = (merge)->sinks; sink < (merge)->sinks_end; sink += (merge)->stride)    \
        for (int64_t i = 0; i < sink->log_count; i++)                                              \
            for (const Record *record = &sink->log[i];                                             \
                 (record) && (record)->element >= (merge)->first &&                                \
                 (record)->element < (merge)->end;                                                 \
                 (record) = NULL)

/* Adds each element's emits in f64 first, in a table that is hashed if they are few. */
static bool merge_float_logs(const Merge *merge) {
    int64_t records = 0;
    FOR_EACH_RECORD(record, merge)
    records++;
    bool hashed = 2 * records < merge->end - merge->first;
    int64_t size = hashed ? 2 * records + 1 : merge->end - merge->first;
    Record *table = memory_new(sizeof(Record) * (size_t)size);
    if (!table)
        return false;
    FOR_EACH_RECORD(record, merge) {
        int64_t at = record->element - merge->first;
        if (hashed)
            at = (int64_t)((unsigned __int128)((uint64_t)at * UINT64_C(0x9E3779B97F4A7C15)) *
                               (uint64_t)size >>
                           64);
        while (table[at].element && table[at].element != record->element + 1)
            at = (at + 1) % size;
        table[at].element = record->element + 1;
        table[at].value.f64 += record->value.f64;
    }
    for (int64_t at = 0; at < size; at++)
        if (table[at].element)
            combine_into(merge, table[at].element - 1, table[at].value);
    memory_free(table);
    return true;
}

bool scatter_merge(const Sink *sinks, int count, int stride, const Window *result, int64_t first,
                   int64_t end) {
    const Array *collector = sinks->collector;
    Merge merge = {collector, sinks, sinks + (ptrdiff_t)(count - 1) * stride + 1, stride, result,
                   first,     end};
    Scalar identity = collect_identity(collector);
    for (int64_t element = first; element < end && !collector->from;) {
        char *address = window_at(result, collector->rank, element);
        int64_t row_end = least(end, round_up(element + 1, result->extent[collector->rank - 1]));
        for (; element < row_end; element++, address += type_size(collector->type))
            scalar_store(collector->type, address, identity);
    }
    if (sinks->bins) {
        merge_bins(&merge);
        return true;
    }
    if (is_float_sum(collector))
        return merge_float_logs(&merge);
    FOR_EACH_RECORD(record, &merge)
    combine_into(&merge, record->element, record->value);
    return true;
}

Scalar scatter_total(const Sink *sinks, int count, int stride) {
    const Array *collector = sinks->collector;
    Scalar total = collect_identity(collector);
    if (is_float_sum(collector)) {
        ExactSum sum = {0};
        for (int i = 0; i < count; i++)
            exact_sum_merge(&sum, sinks[(ptrdiff_t)i * stride].exact);
        total.f64 = exact_sum_value(&sum);
    } else {
        for (int i = 0; i < count; i++)
            total = collect_combine(collector, total, sinks[(ptrdiff_t)i * stride].total);
    }
    return collect_finish(collector, total);
}
