/* A late argument is a deferred scalar, which only the GPU has. The host cannot work out the values
 * of the setup block that follow from one, so each invocation does. */
#pragma once

#include "ir/ir.h"

/* Each has a bit for each scalar parameter. */
typedef struct LateLimits {
    uint64_t shapes;  /* the host needs these, for an extent or a check */
    uint64_t reaches; /* a footprint follows from these */
    uint64_t emits;   /* and where cells emit, from these */
    uint64_t wide;    /* and from these, some value of eight bytes */
    uint64_t box;     /* or the box where an interior version is valid */
} LateLimits;

LateLimits find_late_limits(Arena *arena, const Function *kernel);
/* By node id: whether a value follows from a late parameter, and the body needs it. */
bool *find_late_values(Arena *arena, const Function *kernel, uint64_t late);
