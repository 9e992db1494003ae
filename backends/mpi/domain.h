/* Divides a kernel's domain among the ranks, so that cells go where their largest input already is
 * and only halos need to move. */
#pragma once

#include "backends/mpi/split.h"
#include "backends/mpi/transfers.h"

/* The slot of the input to follow, or -1. */
int input_to_follow(const Step *step, const Transfers *transfers);
/* Whether the kernel may run on a split with these cuts, which then divide each large input. */
bool suits_cuts(const Step *step, const Transfers *transfers, unsigned cuts);
/* Moves each cut to the nearest place that leaves the kernel's float sums as they are. */
Split split_for_sums(Cluster *cluster, const Binding *binding, Split split);

Split split_domain(Cluster *cluster, const Step *step, const Transfers *transfers);
