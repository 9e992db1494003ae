/* A kernel's machine code, and where it comes from. */
#pragma once

#include "ir/launch.h"

typedef struct CodeOptions {
    int lanes;       /* in a vector; 0 for as many as the target's vectors hold */
    bool row_groups; /* several rows at once, where they share loads */
    bool transposes; /* transposed loads, where each lane walks a row of its own */
    bool counts;     /* an instrumented build, one vector at a time, which adds to Launch.counts */
} CodeOptions;

static inline bool code_options_are_equal(CodeOptions a, CodeOptions b) {
    return a.lanes == b.lanes && a.row_groups == b.row_groups && a.transposes == b.transposes &&
           a.counts == b.counts;
}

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

/* Gives kernels their code. Whoever runs it need not know whether LLVM has just made it, the cache
 * had it, or it was compiled ahead of time. Any thread may ask. */
typedef struct CodeProvider {
    /* The code lasts as long as the kernel. Throws. */
    const Code *(*code_for)(void *context, Error *error, const Function *kernel,
                            CodeOptions options);
    void *context;
    int lanes; /* 32-bit lanes in this processor's vectors */
    /* Never waits for a compiler. If there is no code yet it returns null, and the caller spends
     * about `seconds` interpreting the kernel, which counts towards compiling it in the background.
     * Throws. A provider that has all its code from the start leaves this null. */
    const Code *(*code_at_hand)(void *context, Error *error, const Function *kernel,
                                CodeOptions options, double seconds);
} CodeProvider;
