/* Running sums along a row. A float scan works in f64, in blocks of SCAN_BLOCK elements: each sum
 * is the total of the earlier blocks plus the running sum of its own, so blocks can run apart. */
#pragma once

#include "ir/scalar.h"

enum { SCAN_BLOCK = 1 << 14 };

/* Scans `count` elements that start a block, after blocks whose total is `carry`, which starts as
 * zero. Returns false if a checked sum (see ir/sink.h) does not fit its type. */
bool scan_row(Type type, const void *from, void *into, int64_t count, Scalar carry);

/* The total of one block alone, and the carry after it. */
Scalar scan_block_total(Type type, const void *from, int64_t count);
Scalar scan_carry(Type type, Scalar carry, Scalar total);
