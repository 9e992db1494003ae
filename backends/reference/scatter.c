#include "backends/reference/scatter.h"

#include <string.h>

#include "backends/reference/bins.h"
#include "base/memory.h"
#include "base/numbers.h"

enum { LEAST_ABSORBED_BYTES = 1 << 20, MERGED_AT_ONCE = 2048 /* elements, which stay in cache */ };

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

bool scatter_should_absorb(const Sink *sinks, int count, int stride) {
    int64_t bytes = 0;
    for (int i = 1; i < count; i++)
        bytes += sink_bytes(&sinks[(ptrdiff_t)i * stride]);
    return sinks->collector->collect != COLLECT_LIST &&
           bytes >= most(sinks->elements * bin_size(sinks->collector), LEAST_ABSORBED_BYTES);
}

void scatter_absorb(Sink *sinks, int count, int stride, int64_t first, int64_t end) {
    for (int index = 1; index < count; index++) {
        const Sink *sink = &sinks[(ptrdiff_t)index * stride];
        if (sink->bins && sink->bins != sinks->bins)
            bins_add(sinks->collector, sinks->bins, sink->bins, first, end);
        bins_add_log(sinks->collector, sinks->bins, &sink->log, first, end);
    }
}

static bool apply(const Merge *merge, int64_t element, Partial partial) {
    return partial_apply(merge->collector,
                         window_at(merge->result, merge->collector->rank, element), partial);
}

/* Goes from element to element of a result. A log's next one is mostly close by. */
typedef struct Cursor {
    const Merge *merge;
    int64_t element, index[MAX_RANK];
} Cursor;

static void apply_at_once(void *context, int64_t element, Partial partial) {
    Cursor *cursor = context;
    const Array *collector = cursor->merge->collector;
    const Window *result = cursor->merge->result;
    int64_t carry = element - cursor->element;
    cursor->element = element;
    for (int axis = collector->rank - 1; axis > 0; axis--) {
        int64_t index = cursor->index[axis] + carry, extent = result->extent[axis];
        carry = index >= 0 && index < 2 * extent ? index >= extent : floor_divide(index, extent);
        cursor->index[axis] = index - carry * extent;
    }
    cursor->index[0] += carry;
    char *address = window_element(result, collector->rank, cursor->index);
    if (collector->collect == COLLECT_SET && partial.high)
        scalar_store(collector->type, address, partial.value);
    else
        partial_apply(collector, address, partial);
}

/* Calls `visit` for pieces of the result's rows. Returns whether it always returned true. */
static bool visit_pieces(const Merge *merge, bool (*visit)(const Merge *piece, char *address)) {
    int rank = merge->collector->rank;
    int64_t row = merge->result->extent[rank - 1];
    bool are_joined = true, succeeded = true;
    for (int axis = 1; axis < rank; axis++)
        are_joined &= merge->result->pitch[axis - 1] ==
                      merge->result->pitch[axis] * merge->result->extent[axis];
    for (Merge piece = *merge; piece.first < merge->end; piece.first = piece.end) {
        piece.end = least(merge->end, piece.first + MERGED_AT_ONCE);
        piece.end = are_joined ? piece.end : least(piece.end, round_up(piece.first + 1, row));
        succeeded &= visit(&piece, window_at(merge->result, rank, piece.first));
    }
    return succeeded;
}

static bool start_piece(const Merge *piece, char *address) {
    const Array *collector = piece->collector;
    if (collector->collect == COLLECT_MIN || collector->collect == COLLECT_MAX)
        bins_clear(collector, address, piece->end - piece->first);
    else
        memset(address, 0, (size_t)((piece->end - piece->first) * type_size(collector->type)));
    return true;
}

/* The first sink's bins become the totals. */
static bool merge_piece(const Merge *piece, char *address) {
    const Array *collector = piece->collector;
    scatter_absorb((Sink *)piece->sinks, piece->count, piece->stride, piece->first, piece->end);
    if (!collector->from)
        start_piece(piece, address);
    return bins_apply(collector, address, piece->result->pitch[collector->rank - 1],
                      piece->sinks->bins, piece->first, piece->end);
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
    if (sums_doubles(table->merge->collector))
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

bool scatter_merge(Sink *sinks, int count, int stride, const Window *result, int64_t first,
                   int64_t end, int64_t *refused_bytes) {
    const Array *collector = sinks->collector;
    Merge merge = {collector, sinks, count, stride, first, end, result};
    bool has_logs = false;
    for (int i = 0; i < count; i++)
        has_logs |= sink_at(&merge, i)->log.count > 0;
    if (sinks->bins && has_logs) { /* each piece would go through all of a log */
        scatter_absorb(sinks, count, stride, first, end);
        merge.count = 1;
    }
    if (sinks->bins)
        return visit_pieces(&merge, merge_piece);
    if (!collector->from)
        visit_pieces(&merge, start_piece);
    if (collector_is_float_sum(collector) || collector_is_checked(collector))
        return merge_sums(&merge, refused_bytes);
    add_each(&merge, apply_at_once, &(Cursor){.merge = &merge});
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
    const char *wider = type_size(collector->type) == 8 ? "f64" : "i64";
    error_throw_as(error, LK_ERROR_RUN, LK_FAULT_OVERFLOW, collector->place,
                   "the sum '%s' overflows %s, in kernel '%s'; declare it as 'sum %s', and emit "
                   "%s(...) to it",
                   collector->name, type_name(collector->type), kernel->name, wider, wider);
}

void throw_sum_overflow(Error *error, const char *function, Type type, Place call) {
    const char *wider = type_size(type) == 8 ? "f64" : "i64";
    error_throw_as(error, LK_ERROR_RUN, LK_FAULT_OVERFLOW, call,
                   "this %s overflows %s; to add in %s, write %s(%s(...))", function,
                   type_name(type), wider, function, wider);
}
