/* Finds the reads of a local array that take what the round before has stored, as a recurrence
 * along a line does. The value can stay in a register, where the read would wait for the store. */
#pragma once

#include "simd/lanes.h"

typedef struct Recurrence {
    const Node *loop, *store;
} Recurrence;

/* By the id of a load or a store, for an interior version. Null if there are none. */
Recurrence *find_recurrences(Arena *arena, const Lanes *lanes);
