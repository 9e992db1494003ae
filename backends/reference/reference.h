/* The reference backend: each step in turn, cell by cell, through the interpreter. It is also the
 * plainest example of a backend. */
#pragma once

#include "plan/backend.h"

/* Null when memory runs out. */
Backend *reference_new(Error *error, const atomic_int *stop);

/* A kernel's step, for a backend that has no code for it. */
typedef struct LoneStep {
    const Step *step;
    const Window *inputs; /* by slot. One that a collector starts from is a value's `host` too. */
    Error *error;
    const atomic_int *stop;
    int64_t memory_limit;
    double patience; /* the seconds after which it is given up; 0: none */
} LoneStep;

/* Returns false if it was given up. Each output's `storage` is then, and after a throw, null or a
 * block for memory_free(). */
bool reference_run_step(const LoneStep *lone);

/* Interprets a box of a kernel's cells only to find their first fault, which it throws. The windows
 * of the outputs must cover the box. */
void reference_find_fault(Arena *arena, const Binding *binding, Launch launch);
