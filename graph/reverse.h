/* Reverses the axes of all of a graph's arrays and kernels, for arrays in Fortran order. Whatever
 * comes after then sees arrays in C order, with lanes along the axis that is innermost in memory.
 */
#pragma once

#include "graph/derived.h"
#include "graph/graph.h"

/* Whether that would leave the step's results as they are. `is_one_to_one` says, by slot, that no
 * two cells touch one element of a collector. */
bool step_can_be_reversed(const Step *step, bool (*is_one_to_one)(const Binding *, const Slot *));

/* The extents of the graph's values must have been reversed already. Returns false, with the steps
 * unchanged, if some kernel has no such form. */
bool reverse_steps(Graph *graph, DerivedKernels *kernels);

void reverse_numbers(int64_t *numbers, int count);
