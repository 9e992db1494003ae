/* What a kernel holds, as far as the choice of its shader goes. It is worked out once. */
#pragma once

#include "backends/webgpu/launcher.h"
#include "backends/webgpu/wgsl/late.h"
#include "backends/webgpu/wgsl/team.h"

typedef struct Summary {
    int size, accesses, emits;
    bool has_loops, has_divergent_loops, has_locals, has_tables;
    bool has_divergent_outputs; /* neighbouring cells may not store the same components together */
    int shared_loads; /* BY_ROW, BY_COLUMN: a shared loop has a load that varies only so */
    LateLimits late;
    Team team;
    const Function *interior; /* null until interior_of() is asked */
    double interior_work;
} Summary;

const Summary *summary_of(Launcher *launcher, const Function *kernel);
/* The scalar parameters that a kernel's shader can take as deferred scalars. */
uint64_t late_parameters(Launcher *launcher, const Function *kernel);

/* See simd/interior.h. */
const Function *interior_of(Launcher *launcher, const Function *kernel);
double interior_work(Launcher *launcher, const Function *kernel);
/* Widens the margins until that version of a step's kernel is valid between them. Returns the
 * values of its setup block. */
const Scalar *set_up_interior(Launcher *launcher, const Step *step, const Function *kernel,
                              Margins *margins);
