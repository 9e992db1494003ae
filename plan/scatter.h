/* How a domain is cut into ordered boxes, and how what they emit to an array is put together.
 * The bits of a float sum follow from these, so the reference and the CPU both use them. */
#pragma once

#include "ir/sink.h"
#include "plan/binding.h"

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

/* Sets `count` bins to the identity. */
void scatter_clear_bins(const Array *collector, char *bins, int64_t count);

/* Combines what some sinks collected into the elements from `first` up to `end` of the result. If
 * the collector has a `from`, the result holds that already. The sinks lie `stride` apart. Returns
 * false if memory ran out. */
bool scatter_merge(const Sink *sinks, int count, int stride, const Window *result, int64_t first,
                   int64_t end);

/* Combines a partial result into one element of a result. */
void scatter_combine(const Array *collector, char *address, Scalar partial);

/* The element for a scalar collector. */
Scalar scatter_total(const Sink *sinks, int count, int stride);

/* The address of an element given in C order. */
char *window_at(const Window *window, int rank, int64_t element);
