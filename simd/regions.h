/* A kernel's version for a region of its domain. It has no edge tests, boundary modes or bounds
 * checks wherever they are affine in the indices and go one way throughout the region.
 *
 * Each such test is decided the way it goes in that region of a large grid, and the box where all
 * of them go that way is worked out in the setup block, from the real extents. Which way that is,
 * is a guess; a wrong one makes the box smaller, and never makes a result wrong. */
#pragma once

#include "ir/ir.h"

/* Each is a part of the rows that lie away from the domain's other edges. */
typedef enum Region {
    REGION_INTERIOR,
    REGION_HEAD, /* the first vector */
    REGION_TAIL, /* the last */
    REGION_ROW   /* all of a short row */
} Region;

/* The copy has its valid_low and valid_high set. With no `lanes` it is for no vector unit, and has
 * no row boundaries. */
Function *specialise_region(Arena *arena, const Function *kernel, Region region, int lanes);

/* The same part of every row: the tests that choose among rows stay. */
Function *specialise_along_rows(Arena *arena, const Function *kernel, Region region, int lanes);
/* Whether a region is likely to lack some rows at the domain's edges. */
bool leaves_out_rows(const Function *region);

enum { ROW_BOUNDARY_BITS = 3, LONGEST_FILLED_ROW = 1 << 20 };

/* A mode that only chooses which row is read costs nothing along the row, so the rows at the edges
 * stay in the region. The read is contiguous, and counts as inside on that axis; this gives its
 * true mode, or BOUNDARY_CHECK if it has none. Its index is less than one extent outside, unless
 * the mode is a fill. The fill is then zero, and the row is no longer than LONGEST_FILLED_ROW. */
static inline Boundary row_boundary(const Node *load, int axis) {
    return (Boundary)(load->number >> ROW_BOUNDARY_BITS * axis & ((1 << ROW_BOUNDARY_BITS) - 1));
}
