/* Finds what differs among the cells that one invocation computes. Those are a block of rows and
 * columns, and share the rest: in a matrix product, each load serves a whole row or column.
 *
 * simd/lanes.h cannot say this: a block has no masks, so a branch that differs by row splits it as
 * one that differs by column does, and its rows may lie along any axis. */
#pragma once

#include "ir/ir.h"

enum { BY_ROW = 1, BY_COLUMN = 2, BY_CELL = BY_ROW | BY_COLUMN };

/* By node id. A branch or loop is either shared by all the cells, or else BY_CELL. */
uint8_t *find_variation(Arena *arena, const Function *kernel, int row_axis);
