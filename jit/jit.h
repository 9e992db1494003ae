/* Kernels to machine code, through LLVM. No other folder sees LLVM, and this is all that they see.
 */
#pragma once

#include "base/text.h"
#include "ir/launch.h"
#include "simd/layout.h"

/* An engine's compiler and its loaded code. Any thread may use it. */
typedef struct Jit Jit;

typedef struct CodeOptions {
    int lanes;       /* in a vector; 0 for as many as the target's vectors hold */
    bool row_groups; /* several rows at once, where they share loads */
    bool transposes; /* transposed loads, where each lane walks a row of its own */
    bool counts;     /* an instrumented build, one vector at a time, which adds to Launch.counts */
} CodeOptions;

typedef struct Code {
    /* Runs the launch's box. Returns false if a cell failed, or if it saw the stop flag. */
    bool (*entry)(const Launch *launch, const void *routines);
    const void *routines;
    int lanes;       /* cells in a vector */
    int group_rows;  /* boxes run best with a multiple of this on their last axis but one */
    int group_cells; /* computed side by side, each with its own local arrays in the workspace */
    double cost;     /* of a cell, roughly in cycles */
    bool is_unoptimised; /* it was too large for LLVM to optimise in good time */
    bool is_light;       /* it does so little for each cell that memory sets its speed */
    bool reads_columns;  /* as a transpose does: the next row reads on in the same cache lines */
    /* No value that it reads can make it fail or run long. So a box may take in cells whose inputs
     * are left over from something else, if their results are not used. */
    bool is_total;
} Code;

static inline bool code_run(const Code *code, const Launch *launch) {
    return code->entry(launch, code->routines);
}

/* Null when memory runs out. LLVM is not started until a kernel needs it. */
Jit *jit_new(const lk_engine_options *options);
void jit_free(Jit *jit);

/* The kernel's code: as already loaded, or from the disk cache, or compiled now. Throws. */
const Code *jit_code(Jit *jit, Error *error, const Function *kernel, CodeOptions options);
/* Frees all the code of a kernel that is about to be freed. */
void jit_forget(Jit *jit, const Function *kernel);

/* Prints a kernel as IR with its lane facts, as LLVM IR, or as assembly. `target` is as for
 * lk_run_listing(). Throws. */
void jit_list(Text *text, const Function *kernel, CodeOptions options, lk_listing listing,
              const char *target);

/* What this processor's code is laid out for. */
VectorUnit jit_vector_unit(Arena *arena, CodeOptions options);
/* 32-bit lanes in this processor's vectors. */
int jit_host_lanes(void);
