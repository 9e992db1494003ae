/* A sweep's outputs, which its cells read and set in place. Where no cell leaves its own line, each
 * rank takes whole lines, and the arrays move to suit. Any other sweep runs whole on every rank.
 * A `set` collector whose cells each fill a line is treated in the same way. */
#pragma once

#include "backends/mpi/shard.h"

/* Whether the first axis of its domain may be cut. */
bool sweep_is_divisible(const Binding *binding);
/* Collective. Gives the swept outputs their storage and their start, to suit a split of the domain.
 * `index` is the step's in its graph. */
void sweep_start(Cluster *cluster, const Step *step, int index, const Split *domain);
