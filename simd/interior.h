/* A kernel's interior version, which has no edge tests, boundary modes or bounds checks wherever
 * they are affine in the indices.
 *
 * Each such test is decided the way it goes in the middle of a large grid, and the box where all
 * of them go that way is worked out in the setup block. Which way that is, is a guess; a wrong one
 * makes the box smaller, and never makes a result wrong. */
#pragma once

#include "ir/ir.h"

/* The copy has its valid_low and valid_high set. With `whole_rows`, tests along the last axis are
 * left as they are, so that it is valid from one end of a row to the other. */
Function *specialise_interior(Arena *arena, const Function *kernel, bool whole_rows);
