/* The shader that runs one step of a kernel.
 *
 * The domain is seen as rows and columns: the last axis, and all the others in C order. Each
 * invocation computes a block of cells whose columns lie a workgroup's width apart, so that
 * neighbouring invocations touch neighbouring memory. */
#pragma once

#include "webgpu/wgsl/body.h"

/* The roles of an array's buffers. webgpu/wgsl/collect.h says what collectors keep in scratch. */
enum { ROLE_DATA, ROLE_SCRATCH, ROLES_OF_ARRAY };

static inline int role_of(const Array *array, int role) {
    return array->id * ROLES_OF_ARRAY + role;
}

typedef struct KernelShape {
    int rows, columns;     /* of an invocation's block */
    bool claims;           /* the first of two passes, which only settles who writes what */
    uint32_t private_bins; /* by slot: collectors that a workgroup gathers in its own memory */
} KernelShape;

/* Follows the LaunchHeader. */
typedef struct KernelFields {
    uint32_t width_bits; /* a workgroup is 2^this invocations wide */
    uint32_t groups_across, rows;
    uint32_t invocations; /* of a dispatch: the stride of local arrays in storage */
} KernelFields;

Shader *kernel_shader(Arena *arena, const Function *kernel, KernelShape shape);

/* Whether a local array is too large or too variable for an invocation's own memory. */
bool local_is_in_storage(const Array *local);
