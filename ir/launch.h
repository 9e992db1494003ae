/* What a kernel is given to run on a box of cells. The interpreter and machine code share it. */
#pragma once

#include <stdatomic.h>

#include "base/numbers.h"
#include "ir/ir.h"

/* Machine code finds fields at the offsets that its compiler's own process has. So that those hold
 * where pointers have 32 bits, this marks each pointer that it passes, and what follows one. */
#define ON_EIGHT _Alignas(8)

/* Half-open, in the coordinates of the whole domain. */
typedef struct Box {
    int64_t low[MAX_RANK], high[MAX_RANK];
} Box;

/* Held below 2^56. */
static inline int64_t box_cells(const Box *box, int rank) {
    int64_t cells = 1;
    for (int axis = 0; axis < rank; axis++)
        cells = capped_product(cells, most(box->high[axis] - box->low[axis], 0));
    return cells;
}

static inline Box box_overlap(Box a, const Box *b, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        a.low[axis] = most(a.low[axis], b->low[axis]);
        a.high[axis] = least(a.high[axis], b->high[axis]);
    }
    return a;
}

/* For these, every empty box is like any other. */
bool box_contains(const Box *outer, const Box *inner, int rank);
Box box_around(Box a, const Box *b, int rank);

static inline bool boxes_are_equal(const Box *a, const Box *b, int rank) {
    return box_contains(a, b, rank) && box_contains(b, a, rank);
}

static inline int64_t box_length(const Box *box, int axis) {
    return box->high[axis] - box->low[axis];
}

/* One cell of a box, by its number in C order. */
Box box_of_cell(const Box *box, int rank, int64_t cell);

/* An array whose innermost extent is below this is stored with no gaps between those short rows, so
 * that machine code may take their pitch for a constant. */
enum { SHORT_ROW = 64 };

static inline bool row_is_short(int64_t extent) {
    return extent < SHORT_ROW;
}

/* Where an array is stored: all of it, or the part that a tile or a rank holds. Indices are always
 * those of the whole array. A part must cover all that the box which is run touches. */
typedef struct Window {
    uintptr_t origin;              /* of element 0, which need not be stored */
    int64_t pitch[MAX_RANK];       /* in bytes; the innermost axis's is the element's size */
    int64_t extent[MAX_RANK];      /* of the whole array */
    ON_EIGHT uintptr_t begin, end; /* the memory that may be read, with at least one element */
    int64_t first_column;          /* an index on the innermost axis that every stored row has */
    /* A ring buffer, along the axis that follows the domain's first: indices from `fold_row` on lie
     * `fold_bytes` lower. */
    int64_t fold_axis, fold_row, fold_bytes;
    /* A bit for each axis on which the window goes on past the array's ends with what `wrap` would
     * find there, so that such reads are not moved. */
    int64_t unwrapped;
} Window;

/* A whole array in C order. */
Window window_dense(void *data, Type type, int rank, const int64_t *extent);

static inline char *window_element(const Window *window, int rank, const int64_t *index) {
    uintptr_t address = window->origin;
    for (int axis = 0; axis < rank; axis++)
        address += (uintptr_t)(index[axis] * window->pitch[axis]);
    if (window->fold_bytes && rank && index[window->fold_axis] >= window->fold_row)
        address -= (uintptr_t)window->fold_bytes;
    return (char *)address; // NOLINT(performance-no-int-to-ptr): the origin may be no pointer
}

/* What an instrumented build counts of one node. */
typedef struct NodeCounts {
    int64_t vectors, lanes; /* that ran it, and those of their lanes that were active */
    /* For a read whose lanes lie apart, or an emit to an array. See ir/tally.h. */
    int64_t lines, misses; /* of the cache: that each vector touched, and that were not in it */
    int64_t collisions;    /* emits to an element that one of the last few went to */
    ON_EIGHT struct Tally *tally;
} NodeCounts;

/* Some memory, by its addresses. */
typedef struct MemoryRun {
    uint64_t next, end;
} MemoryRun;

/* What later launches will touch. Code that is not light asks for a little of it after each group
 * of vectors, so that it comes from memory while the core is busy. An empty run is the last. */
typedef struct Upcoming {
    MemoryRun run;
    ON_EIGHT const MemoryRun *later;
} Upcoming;

typedef struct Launch {
    Box box;
    ON_EIGHT const Scalar *scalars;
    ON_EIGHT Window *windows;    /* by slot */
    ON_EIGHT struct Sink *sinks; /* by slot; only collectors' are used. See ir/sink.h. */
    ON_EIGHT const atomic_int *stop;
    ON_EIGHT char *workspace; /* machine code's local arrays */
    ON_EIGHT bool streaming;  /* outputs are aligned, and should bypass the cache */
    uint64_t
        prefetching; /* a bit for each slot that comes from beyond the second cache, in long runs */
    ON_EIGHT Upcoming *upcoming;
    ON_EIGHT int64_t pace; /* the bytes of that to ask for at a time, or 0 if there is none */
    NodeCounts *counts;    /* for an instrumented build: by the order of the nodes in the body */
} Launch;
