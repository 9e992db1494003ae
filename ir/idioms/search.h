/* Lets a block of slots share the rounds of a search that go the same way for all of them.
 *
 * A round depends on the slot only through one comparison, with a value that rises or falls with
 * the slot. So where the block's first and last slots agree, all do, sorted data or not. */
#pragma once

#include "ir/idioms/rewrite.h"

/* Fills in the rewrite's kernels, or returns the obstacle. */
const char *derive_search(Arena *arena, Arena *scratch, const Origins *origins,
                          const Pattern *pattern, Rewrite *rewrite);
