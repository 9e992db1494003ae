/* A kernel with its scalars and its inputs' shapes, and all that follows from those. */
#pragma once

#include "ir/launch.h"

/* An extent, or any other value, that is not known yet. */
#define UNKNOWN_EXTENT INT64_MIN

/* An AxisMap, with numbers for bounds. */
typedef struct Reach {
    int cell_axis, times, over;
    int low, high;
    bool bounded;
    bool wraps; /* an index outside the array goes round it */
    bool moves; /* or lands nearby, as with `clamp` and `mirror` */
} Reach;

/* Whether each cell touches one index of the axis alone: its own on `cell_axis`, plus `low`. */
static inline bool reach_is_own_index(Reach reach, int cell_axis) {
    return reach.bounded && reach.cell_axis == cell_axis && reach.times == 1 && reach.over == 1 &&
           reach.low == reach.high;
}

typedef struct Slot {
    const Array *array;
    int64_t extent[MAX_RANK];
    Reach reach[MAX_RANK];
} Slot;

enum { MOST_LATE_SCALARS = 64 };

typedef struct Binding {
    const Function *kernel;
    const Function *callee; /* that the plan names, of which that is a form; null after a pass */
    const Scalar *scalars;
    /* A bit for each scalar that is the number of a deferred entry, and not a value. Nothing below
     * depends on those but the reaches and the work, which then mean nothing. */
    uint64_t late;
    Slot *slots;
    Box domain;
    int64_t cells;
    double work;         /* of a cell: see ir/work.h */
    double effort;       /* that, as a multiple of what is guessed from the kernel alone */
    int64_t local_bytes; /* of one cell's local arrays, each rounded up to 8 */
    bool reads_elements; /* it follows from what its inputs hold, too */
} Binding;

/* A run's bindings, and what the passes have found out about them. A plan that waits in each round
 * has a batch for each, so these are kept from batch to batch until there are many. */
typedef struct KnownBindings {
    Arena arena;
    int count;
    LIST(struct Memo *) derived;
    LIST(const Binding *) sound; /* no cell of these fails, whatever the arrays hold */
} KnownBindings;

/* Fills in a binding, in the arena, from the values of a kernel's setup block. */
Binding *binding_new(Arena *arena, const Function *kernel, const Scalar *scalars,
                     const Scalar *values);

/* ---- Questions for the access map ---- */

/* The box of an array that a box of cells may touch. It passes the array's ends only where reads go
 * round them, or where the cells pass the domain's. */
Box binding_box(const Binding *binding, int slot, const Box *cells);
/* The same for any cell, relative to its own index on `cell_axis`, so that low <= 0 <= high. It is
 * not bounded unless the array's `axis` moves in step with that one. */
Reach binding_stencil(const Binding *binding, int slot, int axis, int cell_axis);
/* Whether each cell touches an input only where it writes an output. */
bool binding_is_pointwise(const Binding *binding, int input, int output);
/* Whether two launches differ at most in scalars that only go into the values made. */
bool bindings_touch_alike(const Binding *a, const Binding *b);

/* Held below 2^56. An extent that is not known counts as zero. */
int64_t shape_elements(const int64_t *extent, int rank);
/* Such as "[4, 5]". */
const char *shape_text(Arena *arena, const int64_t *extent, int rank);
