/* A kernel's scalar arguments that are still among the deferred scalars. The host cannot work out
 * the values of the setup block that follow from those, so each invocation does. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

/* Each mask has a bit for each scalar parameter. */
typedef struct Dependence {
    uint64_t *of;     /* by node id: what a value of the setup block follows from */
    uint64_t shapes;  /* the host needs these, for an extent or a check */
    uint64_t reaches; /* a footprint follows from these */
    uint64_t wide;    /* and from these, some value of eight bytes */
} Dependence;

Dependence find_dependence(Arena *arena, const Function *kernel);
/* By node id: whether a value follows from a late parameter, and the body needs it. */
bool *find_late_values(Arena *arena, const Function *kernel, uint64_t late);
