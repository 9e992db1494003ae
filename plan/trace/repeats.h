/* Finds where a sequence repeats itself, in O(n log n). */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* For each position, the longest period found with which the marks from there come at least twice
 * in a row, or 0. It compares hashes, so the caller must confirm what it uses. */
int *find_periods(Arena *arena, const uint64_t *marks, int count);
