/* The kernels that passes derive from a program's own. Each is made once, and lasts as long as the
 * program, so that its machine code does. Any thread may use them, and none waits for another. */
#pragma once

#include <stdatomic.h>

#include "ir/ir.h"

enum { MOST_FACTS = 112 };
enum { FOR_SHAPES = 1 << 30 }; /* in place of a pass: see graph/shapes.h */

/* All that a derived kernel follows from. It is compared as bytes. */
typedef struct Derivation {
    const Function *kernels[2];
    uint64_t pass; /* an lk_optimisation */
    signed char facts[MOST_FACTS];
} Derivation;

/* Returns the kernel, in `arena`, or null if there is none worth having. */
typedef Function *Deriver(Arena *arena, Arena *scratch, const Derivation *derivation);

/* Starts as `{0}`. */
typedef struct DerivedKernels {
    struct Derived *_Atomic latest;
} DerivedKernels;

/* Null if the deriver gives none, or if the kernel has had all the versions that it may. Throws. */
const Function *derived_kernel(DerivedKernels *kernels, Error *error, const Derivation *derivation,
                               Deriver *derive);

/* Calls `forget` for each kernel first. */
void derived_kernels_free(DerivedKernels *kernels,
                          void (*forget)(void *context, const Function *kernel), void *context);
