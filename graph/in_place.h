/* Which outputs of a step can take over the storage of its inputs. */
#pragma once

#include "graph/graph.h"

/* Whether an output may go where an input is, as far as their lives and shapes go. The input is
 * then the backend's own, and dies at step `index`. */
bool can_take_over(const Value *output, const Value *input, int index);

/* The input that a step with a Step.thin copies. */
int copied_slot(const Step *step);

/* Whether no cell reads an element of the input that another changes in this slot's output. */
bool can_overwrite(const Step *step, const Value *input, int slot);

/* The input that the output in this slot starts as, if no other output does; or -1. */
int sole_start(const Step *step, int slot);

/* The input that the output in this slot is made from, or can be written over; or -1. No two
 * outputs get the same value. With `only_starts`, only one that the output starts as counts. */
int input_to_replace(const Step *step, int index, int slot, bool only_starts);
