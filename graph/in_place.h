/* Which outputs of a step can take over the storage of its inputs. */
#pragma once

#include "graph/graph.h"

/* Whether an output may go where an input is, as far as their lives and shapes go. The input is
 * then the backend's own, and dies at step `index`. */
bool can_take_over(const Value *output, const Value *input, int index);

/* Whether each cell reads the input only where it writes the output in this slot. */
bool is_pointwise_in(const Step *step, const Value *input, int slot);

/* The input that the output in this slot starts as, if no other output does; or -1. */
int sole_start(const Step *step, int slot);

/* The input that the output in this slot is made from, or can be written over; or -1. No two
 * outputs get the same value. With `only_starts`, only one that the output starts as counts. */
int input_to_replace(const Step *step, int index, int slot, bool only_starts);

/* Whether a kernel's collector shares no element with what it reads of the input that it starts as,
 * as when ghost cells are set from the cells inside. `setup` has the values of the setup block. */
bool sets_apart_from_reads(const Function *kernel, const Array *collector, const Scalar *setup);
