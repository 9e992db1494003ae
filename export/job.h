/* One export, as its stages see it. Each of them throws to the arena's error. */
#pragma once

#include "base/text.h"
#include "jit/objects.h"
#include "runtime/program.h"

enum { MOST_LEVELS_OF_CODE = 3 };

typedef enum Architecture { X86_64, AARCH64, WASM32 } Architecture;

#if defined(__x86_64__)
#define HOST_ARCHITECTURE X86_64
#else
#define HOST_ARCHITECTURE AARCH64
#endif

typedef struct ExportTarget {
    const char *name; /* as the user gives it, and the folder of its executor */
    Architecture architecture;
    const char *packages; /* of Debian's, which its executor is built with */
    struct Processors {
        const char *target; /* as for lk_run_listing(); null past the last */
        int vector_bytes;
    } levels[MOST_LEVELS_OF_CODE + 1];
} ExportTarget;

typedef struct ExportedKernel {
    int level;
    uint64_t identity;
    const Function *kernel; /* null where a pass finds none worth having */
    const char *symbol;
    Object object;
} ExportedKernel;

typedef struct Export {
    Arena *arena;
    lk_export_options options;
    const ExportTarget *target;
    const char *prefix; /* of the names in C */

    const lk_program *program; /* the caller's */
    lk_math math;
    /* For each level, the same as the executor will compile it, with the kernels derived there. */
    lk_program *copies[MOST_LEVELS_OF_CODE];
    bool uses_routine[OP_COUNT][2]; /* for f32 and f64 */

    LIST(ExportedKernel) kernels;
} Export;

/* Whether a plan, or a kernel as a plan of one step, can be called from outside. */
static inline bool has_function(const Export *job, const lk_plan *plan) {
    if (job->target->architecture == WASM32)
        return true;
    FOR_EACH (other, job->program->plans)
        if (plan->kernel && !other->kernel)
            return false;
    return true;
}

/* In fast math, WebAssembly takes its C library's routines, which need no fused multiply-add. */
static inline bool has_sleef(const Export *job) {
    return job->target->architecture != WASM32 ||
           job->program->plans.items->function->math == LK_MATH_STRICT;
}

static inline bool uses_routines(const Export *job) {
    for (int op = 0; op < OP_COUNT; op++)
        if (job->uses_routine[op][0] || job->uses_routine[op][1])
            return true;
    return false;
}
