/* Makes one kernel of two, for the inline pass. */
#pragma once

#include "graph/derived.h"

enum { MOST_MERGED_SLOTS = 32 };

/* The facts: for each input of the second kernel, the first's slot that has its value, or
 * NEW_INPUT; from IS_WANTED on, by slot, whether anything else needs each of the first's outputs;
 * and at IS_FORWARDED, whether the first runs only where the second reads it. Otherwise the two
 * have one domain, and the first runs for each cell too. */
enum { NEW_INPUT = -1, IS_WANTED = MOST_MERGED_SLOTS, IS_FORWARDED = 2 * MOST_MERGED_SLOTS };
/* As that last fact: and it is declined unless the first's interior is a mere copy. */
enum { IF_ONLY_EDGES_CHANGE = 2 };

/* Its inputs, then its per-cell outputs, then its collectors, are each the first kernel's and then
 * the second's. */
Deriver merge_kernels;
