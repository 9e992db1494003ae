/* A kernel whose cells push values to elements at fixed offsets from their own, by emits to an
 * array. It is the first half of the `pull` pass. */
#pragma once

#include "ir/ir.h"

enum { EVERY_CELL = -1, FLAG_BITS = 32, FURTHEST_PUSH = 16 };

/* One emit, or one of the places that it chooses between. */
typedef struct Push {
    int slot; /* of the collector */
    /* By the collector's axis: the cell's that it follows, with an offset; or NO_AXIS, and then the
     * index itself. Axes of the cell are counted without those that are unrolled. */
    int along[MAX_RANK];
    int64_t index[MAX_RANK];
    unsigned wraps; /* a bit for each axis */
    /* Among the pushes to one element, these compare as the cells do that make them, away from any
     * seam. By the old kernel's axis. */
    int64_t order[MAX_RANK];
    int value; /* its component in the collector's array of values */
    int flag;  /* the bit that says whether a cell makes it, or EVERY_CELL */
} Push;

typedef struct Pushes {
    LIST(Push) list; /* in the order of one cell's */
    int flag_count;
    int *value_counts; /* by slot */
} Pushes;

/* `unrolled` has a bit for each axis of constant extent that is to leave the domain. Returns false
 * if some emit to an array is no push. */
bool find_pushes(Arena *arena, const Function *kernel, unsigned unrolled, Pushes *pushes);

/* The kernel with no emits to arrays. After its own outputs come, for each such collector, the
 * values that a cell pushes to it; then the flags, if there are any, as u32 words; and then its
 * scalar collectors. The new arrays have their components on the first axis. */
Function *keep_pushes(Arena *arena, const Function *kernel, unsigned unrolled,
                      const Pushes *pushes);

static inline bool is_array_collector(const Array *array) {
    return array->kind == ARRAY_COLLECTOR && array->rank;
}
