/* The shader that runs one step of a kernel.
 *
 * Each invocation computes a block of cells. Its rows follow each other along one axis. Its columns
 * are on the last axis, and lie a workgroup's width apart, so that neighbouring invocations touch
 * neighbouring memory. A workgroup takes a few lines of such blocks, in C order. Blocks that lie
 * between the margins run the kernel's interior version, which is the shader's second part. */
#pragma once

#include "backends/webgpu/wgsl/body.h"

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

typedef struct KernelShape {
    int rows, columns;        /* of an invocation's block */
    int row_axis;             /* any but the last; unused where there is no other */
    bool has_long_totals;     /* see total_declare(); kernel_shader() works it out */
    uint32_t private_bins;    /* by slot: collectors that a workgroup gathers in its own memory */
    uint64_t late;            /* see Binding */
    const Function *interior; /* or null */
} KernelShape;

/* Some collectors take several phases, each over the whole domain. One shader does them all, since
 * two might round differently, and so disagree on what a cell emits. */
typedef enum Phase {
    PHASE_MAIN,
    PHASE_CLAIM, /* comes first, and settles who writes what, or on what scale */
    PHASE_WINDOW /* stands for the main phase in each window after the first */
} Phase;

/* Follows the LaunchHeader. */
typedef struct KernelFields {
    Margins margins;
    uint32_t width_bits; /* a workgroup is 2^this invocations wide */
    uint32_t groups_across, lines;
    uint32_t invocations; /* of a dispatch: the stride of local arrays in storage */
    uint32_t turns;       /* with private bins, the pieces of the domain that a workgroup takes */
    uint32_t groups;      /* of the whole step */
    uint32_t phase;
    uint32_t window_start, window_size; /* of the elements that METHOD_WIDE gathers */
    uint32_t unused[3];
} KernelFields;

Shader *kernel_shader(Arena *arena, const Function *kernel, KernelShape shape);

/* Whether a local array is too large or too variable for an invocation's own memory. */
bool local_is_in_storage(const Array *local);
