/* How a domain is cut into ordered boxes, and how what they emit to an array is put together.
 * The bits of a float sum follow from these, so the reference and the CPU both use them. */
#pragma once

#include "graph/graph.h"
#include "ir/sink.h"

/* Boxes that follow each other in cell order: the axes before `axis` are cut into single indices,
 * and `axis` itself into `cuts` parts. */
typedef struct Partition {
    Box domain;
    int rank, axis;
    int64_t cuts, unit; /* every cut is at a multiple of the unit */
    int count;
} Partition;

/* Makes from `wanted` to twice as many boxes, or fewer if the domain has no room for them. Rows are
 * cut only at multiples of `row_unit`. */
Partition partition_of(const Box *domain, int rank, int wanted, int64_t row_unit);
/* The same, keeping to a unit on the other axes too where there is room. */
Partition partition_in_units(const Box *domain, int rank, int wanted, const int64_t *axis_units);
Box partition_box(const Partition *partition, int index);

/* Whether the kernel has a float sum into an array, whose chunks are then its boxes. */
bool scatter_has_chunks(const Binding *binding);
Partition scatter_chunks(const Binding *binding);
/* Whether each of `sinks` should have a private copy of the collector's elements, and not a log. */
bool scatter_wants_bins(const Binding *binding, const Slot *collector, int sinks);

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

/* Combines what the sinks hold into those elements of the result. If the collector has a `from`,
 * the result holds that already. Returns false if a sum does not fit its type, or with
 * `*refused_bytes` set if memory ran out. */
bool scatter_merge(const Sink *sinks, int count, int stride, const Window *result, int64_t first,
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
