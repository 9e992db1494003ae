/* The shader that runs one step of a kernel.
 *
 * Each invocation computes a block of cells. Its rows follow each other along one axis. Its columns
 * are on the last axis, and lie a workgroup's width apart, so that neighbouring invocations touch
 * neighbouring memory. A workgroup takes a few lines of such blocks, in C order. Blocks that lie
 * between the margins run the kernel's interior version, which is the shader's second part.
 *
 * In a fold, `lines` counts the places on the axes that are kept. Each has `turns` rows of blocks,
 * of which `groups_across` cover the folded axis, and those are dealt out among its `parts`. With
 * teams, `lines` counts the cells, and a team is as large as the width. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"
#include "backends/webgpu/wgsl/shape.h"

/* Follows the LaunchHeader. */
typedef struct KernelFields {
    Margins margins;
    uint32_t width_bits; /* a workgroup is 2^this invocations wide */
    uint32_t groups_across, lines;
    uint32_t invocations; /* of a dispatch: the stride of local arrays in storage */
    uint32_t
        turns; /* with private bins or if sparse, the pieces of the domain that a workgroup takes */
    uint32_t groups; /* of the whole step */
    uint32_t phase;
    uint32_t window_start, window_size; /* of the elements that METHOD_WIDE gathers */
    uint32_t last_phase;                /* of a sparse kernel, whose one workgroup may do several */
    uint32_t parts;                     /* of a fold */
    uint32_t unused;
} KernelFields;

void kernel_shader(Shader *shader, const Function *kernel, KernelShape shape);

/* Whether a local array is too large or too variable for an invocation's own memory. */
bool local_is_in_storage(const Array *local);
