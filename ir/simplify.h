/* The passes that every kernel goes through. None changes a bit of any result, or drops a fault. */
#pragma once

#include "ir/ir.h"

/* Returns the simplest form found. `kernel` is used up. */
Function *simplify(Arena *arena, Function *kernel);

/* Turns exits into branches, and cheap branches into selects. Works in place. */
void straighten(Arena *arena, Function *kernel);
void join_branches(Arena *arena, Function *kernel);

/* Replaces a test of an index by its outcome, where the domain and the branches round it give that.
 * Works in place. */
void decide_guarded_tests(Arena *arena, Function *kernel);

/* Where a branch has found that `y == 0`, a read of row 1 becomes one of row `y + 1`. So a boundary
 * condition is seen to be a stencil. */
Function *anchor_edge_reads(Arena *arena, Function *kernel);

/* Removes what no result and no fault depends on. Works in place. */
void remove_dead_code(Arena *arena, Function *kernel);

/* The one pass that does change bits: it chooses the fused multiply-adds of fast math. It runs
 * once, on the kernel as written, so that the reference and every backend agree. Works in place. */
void fuse_multiplies(Arena *arena, Function *kernel);
