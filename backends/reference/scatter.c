#include "backends/reference/scatter.h"

#include "base/memory.h"
#include "base/numbers.h"

enum {
    MOST_CHUNKS = 64,
    LEAST_ABSORBED_BYTES = 1 << 20,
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

/* The most elements in a float sum into an array, or -1 without one. */
static int64_t most_summed_bins(const Binding *binding) {
    int64_t bins = -1;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++) {
        const Slot *slot = &binding->slots[i];
        if (collector_is_float_sum(slot->array) && slot->array->rank)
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
    /* With many bins, each chunk starts with a log. */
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

/* The elements from `first` up to `end`, in some sinks. */
typedef struct Merge {
    const Array *collector;
    const Sink *sinks;
    int count, stride;
    int64_t first, end;
    const Window *result;
} Merge;

static const Sink *sink_at(const Merge *merge, int index) {
    return &merge->sinks[(ptrdiff_t)index * merge->stride];
}

typedef void Adder(void *context, int64_t element, Partial partial);

static inline void add_each(const Merge *merge, Adder *add, void *context) {
    const Array *collector = merge->collector;
    for (int index = 0; index < merge->count; index++) {
        const Sink *sink = sink_at(merge, index);
        for (int64_t element = merge->first; sink->bins && element < merge->end; element++)
            add(context, element, bin_read(collector, sink->bins, element));
        for (int64_t i = 0; i < sink->log.count; i++) {
            int64_t element = sink->log.items[i].element & ~RECORD_CARRY;
            if (element >= merge->first && element < merge->end)
                add(context, element, partial_of_record(collector, sink->log.items[i]));
        }
    }
}

static void add_to_sink(void *context, int64_t element, Partial partial) {
    const Sink *sink = context;
    bin_add(sink->collector, sink->bins, element, partial);
}

bool scatter_should_absorb(const Sink *sinks, int count, int stride) {
    int64_t bytes = 0;
    for (int i = 1; i < count; i++)
        bytes += sink_bytes(&sinks[(ptrdiff_t)i * stride]);
    return sinks->collector->collect != COLLECT_LIST &&
           bytes >= most(sinks->elements * bin_size(sinks->collector), LEAST_ABSORBED_BYTES);
}

void scatter_absorb(Sink *sinks, int count, int stride, int64_t first, int64_t end) {
    add_each(&(Merge){sinks->collector, sinks + stride, count - 1, stride, first, .end = end},
             add_to_sink, sinks);
}

static bool apply(const Merge *merge, int64_t element, Partial partial) {
    return partial_apply(merge->collector,
                         window_at(merge->result, merge->collector->rank, element), partial);
}

static void apply_at_once(void *merge, int64_t element, Partial partial) {
    apply(merge, element, partial);
}

static bool merge_bins(const Merge *merge) {
    const Array *collector = merge->collector;
    bool fits = true;
    for (int64_t element = merge->first; element < merge->end; element++) {
        Partial partial = partial_of_nothing(collector);
        for (int i = 0; i < merge->count; i++)
            if (sink_at(merge, i)->bins)
                partial = partial_combine(collector, partial,
                                          bin_read(collector, sink_at(merge, i)->bins, element));
        fits &= apply(merge, element, partial);
    }
    return fits;
}

/* The totals of a sum's elements: one for each, or a hash table if few get anything. */
typedef struct Totals {
    const Merge *merge;
    int64_t size;
    Partial *totals;
    int64_t *keys; /* one more than the element, or 0; null unless it is hashed */
} Totals;

static void add_to_totals(void *context, int64_t element, Partial partial) {
    const Totals *table = context;
    int64_t at = element - table->merge->first;
    if (table->keys) {
        uint64_t hash = (uint64_t)at * UINT64_C(0x9E3779B97F4A7C15);
        at = (int64_t)((unsigned __int128)hash * (uint64_t)table->size >> 64);
        while (table->keys[at] && table->keys[at] != element + 1)
            at = (at + 1) % table->size;
        table->keys[at] = element + 1;
    }
    if (type_is_float(table->merge->collector->type))
        table->totals[at].value.f64 += partial.value.f64;
    else
        table->totals[at] = partial_combine(table->merge->collector, table->totals[at], partial);
}

static void count_one(void *count, int64_t element, Partial partial) {
    (void)element, (void)partial;
    ++*(int64_t *)count;
}

static bool merge_sums(const Merge *merge, int64_t *refused_bytes) {
    int64_t entries = 0, elements = merge->end - merge->first;
    add_each(merge, count_one, &entries);
    bool is_hashed = 4 * entries < elements, fits = true;
    Totals table = {merge, .size = is_hashed ? 2 * entries + 1 : elements};
    size_t bytes = (size_t)table.size * (sizeof(Partial) + is_hashed * sizeof(int64_t));
    table.totals = memory_new(bytes);
    if (!table.totals) {
        *refused_bytes = (int64_t)bytes;
        return false;
    }
    table.keys = is_hashed ? (int64_t *)(table.totals + table.size) : NULL;
    add_each(merge, add_to_totals, &table);
    for (int64_t at = 0; at < table.size; at++)
        if (table.totals[at].value.whole || table.totals[at].high)
            fits &=
                apply(merge, is_hashed ? table.keys[at] - 1 : merge->first + at, table.totals[at]);
    memory_free(table.totals);
    return fits;
}

static Scalar identity_element(const Array *collector) {
    return scalar_cast(collector->type, partial_type(collector), collect_identity(collector));
}

bool scatter_merge(const Sink *sinks, int count, int stride, const Window *result, int64_t first,
                   int64_t end, int64_t *refused_bytes) {
    const Array *collector = sinks->collector;
    Merge merge = {collector, sinks, count, stride, first, end, result};
    Scalar identity = identity_element(collector);
    for (int64_t element = first; element < end && !collector->from;) {
        char *address = window_at(result, collector->rank, element);
        int64_t row_end = least(end, round_up(element + 1, result->extent[collector->rank - 1]));
        for (; element < row_end; element++, address += type_size(collector->type))
            scalar_store(collector->type, address, identity);
    }
    bool has_bins = false, has_logs = false;
    for (int i = 0; i < count; i++) {
        has_bins |= sink_at(&merge, i)->bins != NULL;
        has_logs |= sink_at(&merge, i)->log.count > 0;
    }
    if (!has_logs)
        return !has_bins || merge_bins(&merge);
    if (collector_is_float_sum(collector) || collector_is_checked(collector))
        return merge_sums(&merge, refused_bytes);
    add_each(&merge, apply_at_once, &merge);
    return true;
}

bool scatter_total(const Sink *sinks, int count, int stride, void *result) {
    const Array *collector = sinks->collector;
    Partial total = partial_of_nothing(collector);
    if (collector_is_float_sum(collector)) {
        ExactSum sum = {0};
        for (int i = 0; i < count; i++)
            exact_sum_merge(&sum, sinks[(ptrdiff_t)i * stride].exact);
        total.value.f64 = exact_sum_value(&sum);
    } else {
        for (int i = 0; i < count; i++)
            total = partial_combine(collector, total, sinks[(ptrdiff_t)i * stride].total);
    }
    scalar_store(collector->type, result, identity_element(collector));
    return partial_apply(collector, result, total);
}

void throw_unmerged(Error *error, const Function *kernel, const Array *collector, Place call,
                    int64_t refused_bytes) {
    if (refused_bytes)
        throw_out_of_memory(error, refused_bytes, "adding up a kernel's emits");
    if (kernel->is_built_in)
        throw_sum_overflow(error, "sum", collector->type, call);
    const char *wider = collector->type == LK_I64 ? "f64" : "i64";
    error_throw(error, LK_ERROR_RUN, collector->place,
                "the sum '%s' overflows %s, in kernel '%s'; declare it as 'sum %s', and emit "
                "%s(...) to it",
                collector->name, type_name(collector->type), kernel->name, wider, wider);
}

void throw_sum_overflow(Error *error, const char *function, Type type, Place call) {
    const char *wider = type == LK_I64 ? "f64" : "i64";
    error_throw(error, LK_ERROR_RUN, call, "this %s overflows %s; to add in %s, write %s(%s(...))",
                function, type_name(type), wider, function, wider);
}
