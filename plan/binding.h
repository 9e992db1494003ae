/* A kernel with its scalars and its inputs' shapes, and all that follows from those. */
#pragma once

#include "ir/launch.h"

/* A footprint, evaluated: cell i reads from i + low to i + high, where low <= 0 <= high. */
typedef struct Reach {
    int low, high;
    bool bounded, wraps;
} Reach;

typedef struct Slot {
    const Array *array;
    int64_t extent[MAX_RANK];
    Reach reach[MAX_RANK]; /* of an input */
} Slot;

enum { MOST_LATE_SCALARS = 64 };

typedef struct Binding {
    const Function *kernel;
    const Scalar *scalars;
    /* A bit for each scalar that is the number of an entry on the tape, and not a value. Nothing
     * below depends on those but the reaches and the effort, which then mean nothing. */
    uint64_t late;
    Slot *slots;
    Box domain;
    int64_t cells;
    double effort;       /* see work_beyond_guess() */
    int64_t local_bytes; /* of one cell's local arrays, each rounded up to 8 */
} Binding;

/* A value that is not known yet, as a fact below. */
#define UNKNOWN_EXTENT INT64_MIN

/* What a function's setup block came to: gives a value, or UNKNOWN_EXTENT. */
typedef struct Facts {
    int64_t (*of)(const void *context, const Node *value);
    const void *context;
    const struct Facts *caller; /* if not null, of the plan that passed the scalars in `call` */
    const Node *call;
} Facts;

/* Each of these throws an error that names the arrays, if a known extent is wrong. The place is
 * that of the call, or nowhere if the function is the run's own plan. */

/* `shapes` has the extents of each array argument. */
void check_arguments(Arena *arena, const Function *function, const int64_t *const *shapes,
                     Facts facts, Place place);
/* That a kernel's domain and results have extents that can be. */
void check_results(Arena *arena, const Function *kernel, Facts facts, Place place);
/* That an extent is not negative, and that no arithmetic overflowed on the way to it. */
void check_extent(Arena *arena, Facts facts, const Node *extent, const char *of, Place place);
/* That the caller's memory suits a result, whose unknown extents are negative. */
void check_output(Arena *arena, const Port *result, const int64_t *output, const int64_t *shape);
/* That `part` fits a slice of `whole`. */
void check_slice(Arena *arena, const Node *set_slice, const int64_t *whole, const int64_t *part);

/* Fills in a binding, in the arena, from the values of a kernel's setup block. */
Binding *binding_new(Arena *arena, const Function *kernel, const Scalar *scalars,
                     const Scalar *values);

/* Whether each cell of a domain of this rank reads an input only at its own place. */
bool is_read_at_own_cell(const Slot *slot, int rank);

/* Held below 2^56. An extent that is not known counts as zero. */
int64_t shape_elements(const int64_t *extent, int rank);
/* Such as "[4, 5]". */
const char *shape_text(Arena *arena, const int64_t *extent, int rank);
