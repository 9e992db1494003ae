/* What machine code calls and looks up outside itself. It is handed this table, so it holds no
 * address, and an object from the cache works in any process. */
#pragma once

#include "ir/math.h"
#include "ir/sink.h"
#include "ir/tally.h"

typedef struct Routines {
    int64_t zero;         /* which LLVM cannot see is zero */
    const void *zero_row; /* what a filled row reads: see row_boundary() */
    ON_EIGHT __typeof__(&sink_put_lanes) put_lanes;
    ON_EIGHT __typeof__(&sink_settle) settle;
    ON_EIGHT __typeof__(&exact_sum_add) add_exactly;
    ON_EIGHT __typeof__(&sink_add_lanes) add_lanes;
    ON_EIGHT __typeof__(&math_mend_lanes) mend_lanes;
    ON_EIGHT __typeof__(&tally_access) tally;
    /* For each set of eight lanes, their numbers in order: a permutation that packs them. */
    ON_EIGHT uint8_t packing[256][8];
    struct {
        ON_EIGHT MathRoutine call;
    } math[2][OP_COUNT][2][4]; /* see math_slot() */
} Routines;

/* The offset in the table of the routine for vectors of `bytes`, or for a scalar. */
size_t math_slot(Op op, Type type, int bytes, lk_math math);

void routines_start(Routines *routines);
/* Fills in the math routines that a kernel may call. */
void routines_add(Routines *routines, const Function *kernel);
