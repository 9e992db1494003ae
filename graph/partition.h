/* How a domain is cut into ordered boxes, and what follows for a kernel that emits to an array. The
 * bits of a float sum depend on these, so all backends and passes share them. */
#pragma once

#include "graph/binding.h"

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

/* Where a box's emits to an array go. */
typedef enum Destination { TO_LOG, TO_RESULT, TO_PRIVATE_BINS, TO_SHARED_BINS } Destination;

/* Whether the kernel has a float sum into an array, whose chunks are then its boxes. */
bool scatter_has_chunks(const Binding *binding);
Partition scatter_chunks(const Binding *binding);
/* A guess, from the shapes alone. */
int64_t scatter_likely_emits(const Binding *binding, const Slot *collector);
/* Whether those are enough to repay a pass over all of the collector's elements. */
bool scatter_is_dense(const Binding *binding, const Slot *collector);
/* Whether each of `sinks` should have a private copy of the collector's elements, and not a log. */
bool scatter_wants_bins(const Binding *binding, const Slot *collector, int sinks);
/* Whether no chunk of a float sum adds up its own emits first. */
bool scatter_adds_in_cell_order(const Binding *binding, const Slot *collector);
/* Whether the access map shows that no two cells emit to one element. */
bool scatter_is_one_to_one(const Binding *binding, const Slot *collector);
