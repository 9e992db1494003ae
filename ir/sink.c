#include "ir/sink.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "ir/evaluate.h"

enum {
    LANE_SHIFT = 56,
    MOST_LANES = 128,
    MOST_STAGED = 1 << 17,
    SHORTEST_FULL_LOG = 4096 /* records; otherwise a log is full at half the elements */
};

/* ---- Partial results ---- */

Scalar collect_identity(const Array *collector) {
    if (collector->collect != COLLECT_MIN && collector->collect != COLLECT_MAX)
        return (Scalar){0};
    if (collector->type == LK_BOOL)
        return (Scalar){collector->collect == COLLECT_MIN};
    Scalar far = {.f64 = collector->collect == COLLECT_MIN ? INFINITY : -INFINITY};
    return scalar_cast(collector->type, LK_F64, far);
}

Partial partial_of_nothing(const Array *collector) {
    return (Partial){collect_identity(collector), 0};
}

Partial partial_of_emit(const Array *collector, Scalar value) {
    return (Partial){value, collector_is_checked(collector) ? high_half(collector, value.whole)
                                                            : collector->collect == COLLECT_SET};
}

Partial partial_of_record(const Array *collector, Record record) {
    return record.element & RECORD_CARRY ? (Partial){.high = record.value.whole}
                                         : partial_of_emit(collector, record.value);
}

static Partial add_wide(Partial a, Partial b) {
    uint64_t low = (uint64_t)a.value.whole + (uint64_t)b.value.whole;
    return (Partial){{(int64_t)low}, a.high + b.high + (low < (uint64_t)a.value.whole)};
}

Partial partial_combine(const Array *collector, Partial earlier, Partial later) {
    static const Op ops[] = {
        [COLLECT_SUM] = OP_ADD, [COLLECT_MIN] = OP_MIN, [COLLECT_MAX] = OP_MAX};
    if (collector->collect >= COLLECT_SET)
        return later.high ? later : earlier;
    if (collector_is_checked(collector))
        return add_wide(earlier, later);
    Type type = partial_type(collector);
    return (Partial){.value = op_evaluate(ops[collector->collect], type, type,
                                          (Scalar[]){earlier.value, later.value}, LK_MATH_STRICT)};
}

static bool is_nothing(const Array *collector, Partial partial) {
    return partial.high == 0 && partial.value.whole == collect_identity(collector).whole;
}

/* An element that gets nothing keeps every bit, whatever the method. A zero's sign would depend on
 * the order, so it is dropped. */
bool partial_apply(const Array *collector, char *address, Partial partial) {
    if (is_nothing(collector, partial))
        return true;
    Type type = collector->type, wide = partial_type(collector);
    Scalar old = scalar_cast(wide, type, scalar_load(type, address));
    Partial total = partial_combine(collector, partial_of_emit(collector, old), partial);
    Scalar element = scalar_cast(type, wide, total.value);
    bool is_zero = type_is_float(type) && scalar_to_double(type, element) == 0;
    scalar_store(type, address,
                 is_zero && collector->collect != COLLECT_SET ? (Scalar){0} : element);
    return !collector_is_checked(collector) || (element.whole == total.value.whole &&
                                                total.high == high_half(collector, element.whole));
}

/* ---- Bins ---- */

void bins_clear(const Array *collector, char *bins, int64_t count) {
    Scalar identity = collect_identity(collector);
    int size = bin_size(collector);
    if (identity.whole == 0)
        memset(bins, 0, (size_t)(count * size));
    else if (count)
        scalar_store(collector->type, bins, identity);
    for (int64_t done = 1; identity.whole && done < count; done *= 2)
        memcpy(bins + done * size, bins, (size_t)(least(done, count - done) * size));
}

Partial bin_read(const Array *collector, const char *bins, int64_t index) {
    int size = bin_size(collector);
    return size == sizeof(Partial) ? ((const Partial *)bins)[index]
                                   : partial_of_emit(collector, scalar_load(partial_type(collector),
                                                                            bins + index * size));
}

void bin_add(const Array *collector, char *bins, int64_t index, Partial partial) {
    if (sums_doubles(collector)) {
        ((double *)bins)[index] += partial.value.f64;
        return;
    }
    Partial sum = partial_combine(collector, bin_read(collector, bins, index), partial);
    int size = bin_size(collector);
    if (size == sizeof(Partial))
        ((Partial *)bins)[index] = sum;
    else
        scalar_store(partial_type(collector), bins + index * size, sum.value);
}

/* ---- A sink's memory ---- */

Sink sink_new(const Array *collector, int64_t elements, ExactSum *exact) {
    return (Sink){collector, elements, 0, elements, partial_of_nothing(collector), .exact = exact};
}

_Atomic int64_t *sink_allowance(Arena *arena, int64_t limit) {
    return limit ? arena_copy(arena, &limit, sizeof limit) : NULL;
}

int64_t sink_bytes(const Sink *sink) {
    return sink->own_bytes + (int64_t)sizeof(Record) * (sink->log.capacity + sink->staged.capacity);
}

/* Returns null, with the block as it was, if it cannot grow. */
static void *grow(Sink *sink, void *block, int64_t bytes, int64_t new_bytes) {
    bool is_allowed = !sink->allowance || (*sink->allowance -= new_bytes - bytes) >= 0;
    void *grown = is_allowed ? memory_resize(block, (size_t)new_bytes) : NULL;
    if (!grown) {
        sink->refused_bytes = new_bytes;
        sink->discards = true;
    }
    return grown;
}

static void give_back(Sink *sink, void *block, int64_t bytes) {
    memory_free(block);
    if (sink->allowance)
        *sink->allowance += bytes;
}

static bool reserve(Sink *sink, Records *records, int64_t needed, int64_t most_needed) {
    if (needed <= records->capacity)
        return true;
    int64_t capacity = clamped(2 * needed, 256, most_needed), size = sizeof(Record);
    Record *items = grow(sink, records->items, size * records->capacity, size * capacity);
    if (items)
        *records = (Records){items, records->count, capacity};
    return items != NULL;
}

static void free_records(Sink *sink, Records *records) {
    if (records->items)
        give_back(sink, records->items, (int64_t)sizeof(Record) * records->capacity);
    *records = (Records){0};
}

void sink_free(Sink *sink) {
    free_records(sink, &sink->log);
    free_records(sink, &sink->staged);
    if (!sink->own_bytes)
        return;
    give_back(sink, sink->bins ? sink->bins : sink->list_start, sink->own_bytes);
    sink->bins = sink->list = sink->list_start = NULL;
    sink->own_bytes = 0;
}

static void put_all(Sink *sink, const Record *records, int64_t count);

bool sink_make_bins(Sink *sink) {
    if (sink->bins || sink->refused_bytes)
        return sink->bins != NULL;
    const Array *collector = sink->collector;
    int64_t bytes = most(sink->elements, 1) * bin_size(collector);
    sink->bins = grow(sink, NULL, 0, bytes);
    if (!sink->bins)
        return false;
    sink->own_bytes = bytes;
    bins_clear(collector, sink->bins, sink->elements);
    put_all(sink, sink->log.items, sink->log.count);
    free_records(sink, &sink->log);
    return true;
}

bool sink_reserve_list(Sink *sink, int64_t cells) {
    int64_t used = sink->list_start ? sink->list - sink->list_start : 0;
    int64_t needed = used + (cells + LIST_SLACK) * type_size(sink->collector->type);
    if (needed <= sink->own_bytes)
        return true;
    int64_t bytes = needed + used / 2;
    char *start = grow(sink, sink->list_start, sink->own_bytes, bytes);
    if (!start)
        return false;
    sink->list_start = start;
    sink->list = start + used;
    sink->own_bytes = bytes;
    return true;
}

void sinks_check_memory(Error *error, const Sink *sinks, int count, int stride) {
    for (; count; count--, sinks += stride) {
        if (!sinks->refused_bytes)
            continue;
        char purpose[400];
        snprintf(purpose, sizeof purpose, "the emits to '%s'%s", sinks->collector->name,
                 sinks->allowance && *sinks->allowance < 0 ? ", beyond the engine's memory limit"
                                                           : "");
        throw_out_of_memory(error, sinks->refused_bytes, purpose);
    }
}

/* ---- Emits ---- */

/* The records at which a log becomes bins. That regroups a float sum, so it is done there only if
 * nothing else bounds the log. */
static int64_t longest_log(const Sink *sink) {
    return collector_is_float_sum(sink->collector) && sink->collector->emits.most
               ? INT64_MAX
               : most(sink->elements / 2, SHORTEST_FULL_LOG);
}

void sink_put(Sink *sink, int64_t element, Scalar value) {
    if (sink->discards)
        return;
    int64_t full = longest_log(sink);
    if (sink->bins || (sink->log.count == full && sink_make_bins(sink)))
        bin_add(sink->collector, sink->bins, element, partial_of_emit(sink->collector, value));
    else if (!sink->discards && reserve(sink, &sink->log, sink->log.count + 1, full))
        sink->log.items[sink->log.count++] = (Record){element, value};
}

static void put_all(Sink *sink, const Record *records, int64_t count) {
    Records *log = &sink->log;
    if (sink->bins && sums_doubles(sink->collector)) {
        for (int64_t i = 0; i < count; i++)
            ((double *)sink->bins)[records[i].element] += records[i].value.f64;
    } else if (!sink->bins && count && log->count + count <= log->capacity) {
        memcpy(log->items + log->count, records, sizeof *records * (size_t)count);
        log->count += count;
    } else {
        for (int64_t i = 0; i < count; i++)
            sink_put(sink, records[i].element, records[i].value);
    }
}

/* Writes each lane's record, with `tag` more in the element for each lane. Returns how many. */
static int pack_lanes(Record *to, Type type, const int64_t *elements, const char *values,
                      uint64_t lanes, int64_t first_tag, int64_t tag) {
    int count = 0, size = type_size(type);
    for (; lanes; lanes &= lanes - 1) {
        int64_t lane = __builtin_ctzll(lanes);
        to[count++] = (Record){elements[lane] + first_tag + lane * tag,
                               type == LK_F64 ? (Scalar){.f64 = ((const double *)values)[lane]}
                                              : scalar_load(type, values + lane * size)};
    }
    return count;
}

void sink_put_lanes(Sink *sink, const int64_t *elements, const void *values, uint64_t lanes,
                    int64_t first_lane) {
    const int64_t tag = INT64_C(1) << LANE_SHIFT;
    Type type = partial_type(sink->collector);
    Records *staged = &sink->staged;
    Record records[64];
    for (uint64_t rest = sink->has_rivals ? lanes : 0; rest; rest &= rest - 1)
        if ((uint64_t)(elements[__builtin_ctzll(rest)] - sink->first_owned) >=
            (uint64_t)sink->owned)
            lanes ^= rest & -rest;
    int64_t count = staged->count + __builtin_popcountll(lanes);
    if (sink->discards)
        return;
    if (first_lane < 0 || sink->has_one_lane)
        put_all(sink, records, pack_lanes(records, type, elements, values, lanes, 0, 0));
    else if (count > MOST_STAGED)
        sink->lost_order = sink->discards = true;
    else if (lanes && reserve(sink, staged, 2 * count, 2 * (int64_t)MOST_STAGED))
        staged->count += pack_lanes(staged->items + staged->count, type, elements, values, lanes,
                                    first_lane * tag, tag);
}

/* A counting sort by lane, into the staging area's spare half. */
void sink_settle(Sink *sink) {
    int64_t count = sink->staged.count;
    sink->staged.count = 0;
    if (count == 0 || sink->discards)
        return;
    Record *staged = sink->staged.items, *sorted = staged + count;
    int start[MOST_LANES + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        start[(staged[i].element >> LANE_SHIFT) + 1]++;
    for (int lane = 0; start[lane] < count; lane++)
        start[lane + 1] += start[lane];
    for (int64_t i = 0; i < count; i++)
        sorted[start[staged[i].element >> LANE_SHIFT]++] =
            (Record){staged[i].element & ((INT64_C(1) << LANE_SHIFT) - 1), staged[i].value};
    put_all(sink, sorted, count);
}

void sink_add_block(Sink *sink, int64_t element, const double *partials) {
    double sums[SUM_LANES / 2];
    for (int half = SUM_LANES / 2; half; half /= 2, partials = sums)
        for (int i = 0; i < half; i++)
            sums[i] = partials[i] + partials[i + half];
    if (sink->collector->rank)
        sink_put(sink, element, (Scalar){.f64 = sums[0]});
    else
        exact_sum_add(sink->exact, sums[0]);
}

void sink_add_lanes(Sink *sink, const int64_t *low, const int64_t *high, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sink->total = add_wide(sink->total, (Partial){{low[i]}, high ? high[i] : low[i] >> 63});
}

void sink_visit(const Sink *sink, void (*visit)(void *context, Record record), void *context) {
    const Array *collector = sink->collector;
    for (int64_t i = 0; i < sink->log.count; i++)
        visit(context, sink->log.items[i]);
    for (int64_t element = 0; sink->bins && element < sink->elements; element++) {
        Partial partial = bin_read(collector, sink->bins, element);
        if (is_nothing(collector, partial))
            continue;
        visit(context, (Record){element, partial.value});
        int64_t carry = partial.high - partial_of_emit(collector, partial.value).high;
        if (carry)
            visit(context, (Record){element | RECORD_CARRY, {carry}});
    }
}
