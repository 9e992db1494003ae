/* What a kernel's launcher, its shader and its collectors agree on. See kernel.h. */
#pragma once

#include "ir/ir.h"

/* The tags of an array's buffers. backends/webgpu/wgsl/collect.h says what collectors keep in
 * scratch. */
enum { TAG_DATA, TAG_SCRATCH, TAGS_OF_ARRAY };

static inline int tag_of(const Array *array, int tag) {
    return array->id * TAGS_OF_ARRAY + tag;
}

/* It comes after all of those. */
static inline int tag_of_deferred(const Function *kernel) {
    return kernel->arrays.count * TAGS_OF_ARRAY;
}

enum { PACKED_COLUMNS = 4 };

/* Where a team's members lie in their workgroup: side by side, or with the other teams' between. */
typedef enum Teams { NO_TEAMS, TEAMS_TOGETHER, TEAMS_APART } Teams;

typedef struct KernelShape {
    int rows, columns;      /* of an invocation's block */
    int row_axis;           /* any but the last; unused where there is no other */
    bool has_long_totals;   /* see total_declare(); kernel_shader() works it out */
    uint32_t private_bins;  /* by slot: collectors that a workgroup gathers in its own memory */
    uint32_t direct;        /* by slot: see METHOD_DIRECT */
    bool is_sparse;         /* its one result is a collector, of which it touches few elements */
    uint32_t read_in_place; /* by slot: collectors whose `from` is read in their own buffer */
    int group_size;         /* invocations */
    int rounds_ahead;       /* see backends/webgpu/wgsl/ahead.h */
    Teams teams;            /* see backends/webgpu/wgsl/team.h */
    unsigned folded;    /* a bit for each axis that its array collectors reduce: see METHOD_FOLD */
    int folded_axis;    /* the one of those along which its blocks lie */
    bool folds_at_once; /* each invocation has the whole total of an element, which has no start */
    bool stores_words;  /* its columns are neighbours, which fill words of packed outputs */
    uint64_t late;      /* see Binding */
    const Function *interior; /* or null */
} KernelShape;

static inline bool is_read_in_place(const KernelShape *shape, const Array *collector) {
    return collector->slot < 32 && shape->read_in_place >> collector->slot & 1;
}

/* Some collectors take several phases, each over the whole domain. One shader does them all, since
 * two might round differently, and so disagree on what a cell emits. */
typedef enum Phase {
    PHASE_CLEAR, /* in a sparse kernel, each emit zeroes its own element's scratch */
    PHASE_CLAIM, /* settles who writes what, or on what scale */
    PHASE_MAIN,
    PHASE_SETTLE, /* in a sparse kernel, an emit adds what its element has gathered */
    PHASE_WINDOW  /* stands for the main phase in each window after the first */
} Phase;
