/* How what a domain's boxes emit to an array is put together. The bits of a float sum follow from
 * this, so the reference and the CPU both use it. */
#pragma once

#include "graph/graph.h"
#include "graph/partition.h"
#include "ir/sink.h"

/* Sinks come as `count` of one collector, in cell order, which lie `stride` apart. */

/* Whether a step's first sink for a collector may absorb the next ones. That would regroup a float
 * sum where earlier cells are on another rank. */
static inline bool step_may_absorb(const Step *step, const Array *collector) {
    return !step->part || step->part->box.low[0] <= 0 || !collector_is_float_sum(collector);
}

/* Whether the sinks after the first hold so much memory that it should absorb them. */
bool scatter_should_absorb(const Sink *sinks, int count, int stride);
/* Adds what the others hold for the elements from `first` up to `end` to the first one's bins. */
void scatter_absorb(Sink *sinks, int count, int stride, int64_t first, int64_t end);

/* Combines what the sinks hold into those elements of the result, which it may do only once. If the
 * collector has a `from`, the result holds that already. Returns false if a sum does not fit its
 * type, or with
 * `*refused_bytes` set if memory ran out. */
bool scatter_merge(Sink *sinks, int count, int stride, const Window *result, int64_t first,
                   int64_t end, int64_t *refused_bytes);
/* The same for a scalar collector. */
bool scatter_total(const Sink *sinks, int count, int stride, void *result);

/* Throws the error for a merge that returned false. */
_Noreturn void throw_unmerged(Error *error, const Function *kernel, const Array *collector,
                              Place call, int64_t refused_bytes);
/* The same for a plan's `sum` or `scan`, whose result has this type. */
_Noreturn void throw_sum_overflow(Error *error, const char *function, Type type, Place call);

/* The address of an element given in C order. */
char *window_at(const Window *window, int rank, int64_t element);
