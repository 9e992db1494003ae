/* The kernels that run in place of a scatter-shaped one, with the same bits.
 *
 * All are derived from the kernel's own code, and take its parameters first. Whatever they compute,
 * some cell of the kernel would have computed too, so they fail only if it does.
 *
 * A scan per bin or a prefix per cell is *folded*. A *line* is the cells that differ only on
 * `axis`, and on the other axes of a scan's bins. A cell's *position* in it is in C order.
 *  - `start` gives each cell's accumulators as it enters the loop, and the rounds that it would
 * run.
 *  - `terms` gives, for one line, what each round does: to which cell's accumulator, and with what.
 *    The backend applies those, in order, to the accumulators.
 *  - `finish` is the kernel with the accumulators' last values in place of its loop. A cell whose
 *    rounds are given as -1 runs the loop after all.
 *
 * A search per slot has no terms.
 *  - `start` searches for SEARCH_BLOCK slots at once, for as long as they all go the same way.
 *  - `finish` is the kernel, taking up the search from there. */
#pragma once

#include "ir/idioms/patterns.h"
#include "ir/launch.h"

enum { MOST_FOLDS = 8, MOST_LEVELS = 3, SEARCH_BLOCK = 16 };

/* What a round does to one accumulator. */
typedef struct Fold {
    Type type;
    Op op;           /* with OP_SET the term replaces it; OP_FMA takes two terms */
    bool is_swapped; /* the accumulator is the second operand */
} Fold;

typedef struct Rewrite {
    PatternKind kind;
    const char *obstacle; /* why there is no rewrite; all that follows is then unset */
    int axis;
    unsigned other_axes; /* a bit for each */
    bool walks_columns;  /* its loop goes across the rows of the data */
    int shared_slot;     /* of an array that every line goes through, or -1 */
    int levels;          /* nested loops, which are the axes of `terms` */
    int fold_count;
    Fold folds[MOST_FOLDS];

    /* Its results are a table for each fold, then for each level an i32 table of trips. For a
     * search they are all the tables that `finish` takes. */
    const Function *start;
    /* Its last scalars are the indices of the line's cell with the most rounds. Each fold has as
     * results an i32 target and its terms. A target is a cell's position, or the line's
     * length for a round that does nothing. */
    const Function *terms;
    /* Its last arrays are the first `table_count` results of `start`. */
    const Function *finish;
    int table_count;
} Rewrite;

static inline bool has_rewrite(const Function *kernel) {
    return kernel->rewrite && !kernel->rewrite->obstacle;
}

static inline bool is_line_axis(const Rewrite *rewrite, int axis) {
    return axis == rewrite->axis || rewrite->other_axes >> axis & 1;
}

/* The cells in each line of a domain. */
int64_t rewrite_line(const Rewrite *rewrite, const Box *domain);

/* A kernel, and then those of its rewrite. */
typedef struct Forms {
    const Function *of[4];
    int count;
} Forms;

Forms forms_of(const Function *kernel);

static inline int fold_term_count(const Fold *fold) {
    return fold->op == OP_FMA ? 2 : 1;
}

/* Whether the terms may be applied in any order and grouping. */
static inline bool fold_commutes(const Fold *fold) {
    return !type_is_float(fold->type) &&
           (op_is(fold->op, COMMUTES) || fold->op == OP_MIN || fold->op == OP_MAX ||
            (fold->op == OP_SUB && !fold->is_swapped));
}
