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

typedef struct Derived {
    Derivation derivation;
    const Function *kernel; /* or null */
    Arena arena;            /* that holds it, and this */
    struct Derived *next;
} Derived;

/* Starts as `{0}`. */
typedef struct DerivedKernels {
    Derived *_Atomic latest;
    /* Where code is compiled ahead of time: whether there is some for a kernel. Otherwise null. */
    bool (*admits)(void *context, const Derivation *derivation);
    void *context;
} DerivedKernels;

/* Null if the deriver gives none, if the kernel has had all the versions that it may, or if it is
 * not admitted. Throws. */
const Function *derived_kernel(DerivedKernels *kernels, Error *error, const Derivation *derivation,
                               Deriver *derive);

/* Calls `forget` for each kernel first. */
void derived_kernels_free(DerivedKernels *kernels,
                          void (*forget)(void *context, const Function *kernel), void *context);
