/* What an instrumented build finds out about the places that its lanes read and emit to. */
#pragma once

#include "ir/launch.h"

enum { RECENT_EMITS = 16 };

/* One worker's. The cache is a model, with one place for each line, so no counters are needed. */
typedef struct Tally {
    uint64_t *lines, line_mask;
    uint64_t recent[RECENT_EMITS]; /* addresses */
    unsigned emits;
} Tally;

/* Counts one vector's access, for the lanes whose bits are set. */
void tally_access(NodeCounts *counts, const uint64_t *addresses, uint64_t lanes, int64_t is_emit);
