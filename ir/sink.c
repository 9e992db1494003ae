#include "ir/sink.h"

#include <math.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { LANE_SHIFT = 56, MOST_LANES = 128 };

Scalar collect_identity(const Array *collector) {
    if (collector->collect != COLLECT_MIN && collector->collect != COLLECT_MAX)
        return (Scalar){0};
    if (collector->type == LK_BOOL)
        return (Scalar){collector->collect == COLLECT_MIN};
    Scalar far = {.f64 = collector->collect == COLLECT_MIN ? INFINITY : -INFINITY};
    return scalar_cast(collector->type, LK_F64, far);
}

Scalar collect_combine(const Array *collector, Scalar partial, Scalar value) {
    static const Op ops[] = {
        [COLLECT_SUM] = OP_ADD, [COLLECT_MIN] = OP_MIN, [COLLECT_MAX] = OP_MAX};
    if (collector->collect >= COLLECT_SET)
        return value;
    Type type = partial_type(collector);
    return op_evaluate(ops[collector->collect], type, type, (Scalar[]){partial, value},
                       LK_MATH_STRICT);
}

Scalar collect_finish(const Array *collector, Scalar partial) {
    Type type = collector->type;
    Scalar element = scalar_cast(type, partial_type(collector), partial);
    bool is_zero = type_is_float(type) && scalar_to_double(type, element) == 0;
    return is_zero && collector->collect != COLLECT_SET ? (Scalar){0} : element;
}

_Atomic int64_t *sink_allowance(Arena *arena, int64_t limit) {
    return limit ? arena_copy(arena, &limit, sizeof limit) : NULL;
}

static bool reserve(Sink *sink, Record **records, int64_t *capacity, int64_t needed) {
    if (needed <= *capacity)
        return true;
    int64_t grown = most(2 * needed, 256);
    int64_t more = (int64_t)sizeof(Record) * (grown - *capacity);
    bool refused = sink->out_of_memory || (sink->allowance && (*sink->allowance -= more) < 0);
    Record *moved = refused ? NULL : memory_resize(*records, sizeof(Record) * (size_t)grown);
    sink->out_of_memory = !moved;
    if (moved) {
        *records = moved;
        *capacity = grown;
    }
    return moved != NULL;
}

void sink_put(Sink *sink, int64_t element, Scalar value) {
    Type type = partial_type(sink->collector);
    if (sink->bins && type == LK_F64 && sink->collector->collect == COLLECT_SUM) {
        ((double *)sink->bins)[element] += value.f64;
    } else if (sink->bins) {
        char *bin = sink->bins + element * type_size(type);
        scalar_store(type, bin, collect_combine(sink->collector, scalar_load(type, bin), value));
    } else if (reserve(sink, &sink->log, &sink->log_capacity, sink->log_count + 1)) {
        sink->log[sink->log_count++] = (Record){element, value};
    }
}

void sink_put_lanes(Sink *sink, const int64_t *elements, const void *values, uint64_t lanes,
                    int64_t first_lane) {
    Type type = partial_type(sink->collector);
    for (; lanes; lanes &= lanes - 1) {
        int64_t lane = __builtin_ctzll(lanes);
        Scalar value = scalar_load(type, (const char *)values + lane * type_size(type));
        if (first_lane < 0)
            sink_put(sink, elements[lane], value);
        else if (reserve(sink, &sink->staged, &sink->staged_capacity, 2 * sink->staged_count + 2))
            sink->staged[sink->staged_count++] =
                (Record){(first_lane + lane) << LANE_SHIFT | elements[lane], value};
    }
}

/* A counting sort by lane, into the staging area's spare half. */
void sink_settle(Sink *sink) {
    int64_t count = sink->staged_count;
    if (count == 0)
        return;
    int64_t start[MOST_LANES + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        start[(sink->staged[i].element >> LANE_SHIFT) + 1]++;
    for (int lane = 0; start[lane] < count; lane++)
        start[lane + 1] += start[lane];
    Record *sorted = sink->staged + count;
    for (int64_t i = 0; i < count; i++)
        sorted[start[sink->staged[i].element >> LANE_SHIFT]++] = sink->staged[i];
    for (int64_t i = 0; i < count; i++)
        sink_put(sink, sorted[i].element & ((INT64_C(1) << LANE_SHIFT) - 1), sorted[i].value);
    sink->staged_count = 0;
}

/* Each round adds lanes that lie half way round from each other. Addition commutes, so rotating
 * the lanes does not change the result, and vectors of any width can keep them rotating. */
void sink_add_block(Sink *sink, const double *partials) {
    double sums[SUM_LANES / 2];
    for (int half = SUM_LANES / 2; half; half /= 2, partials = sums)
        for (int i = 0; i < half; i++)
            sums[i] = partials[i] + partials[i + half];
    exact_sum_add(sink->exact, sums[0]);
}

void sink_free(Sink *sink) {
    memory_free(sink->log);
    memory_free(sink->staged);
    sink->log = sink->staged = NULL;
}
