/* The machine that code is made for, and LLVM's optimiser and back end for it. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include "base/arena.h"
#include "jit/processors.h"

typedef struct Target {
    const char *triple, *cpu, *features;
    int vector_bytes, registers;
    bool is_x86;
    bool is_wasm; /* it has no math routines for vectors */
    bool has_fma;
    bool has_avx2;           /* with masked loads and stores of 4- and 8-byte elements */
    bool has_mask_registers; /* and those of every size, gathers worth using, and compression */
    bool is_host;
} Target;

/* `name` is null for this machine, or "TRIPLE" or "TRIPLE:CPU". It calls no part of LLVM that needs
 * starting, so a cached kernel never pays for that. Forcing fewer `lanes` than this machine has
 * gives the code that a narrower machine would get, so that tests here cover that too. */
Target target_describe(Arena *arena, const char *name, int lanes);

/* How hard LLVM works on a function. Less for a vast one keeps compile time about linear. */
typedef enum Effort { EFFORT_FULL, EFFORT_BUT_LOOPS, EFFORT_LEAST } Effort;
Effort effort_for(LLVMValueRef function, const Target *target);

/* Starts LLVM's back ends, once. */
void target_start(void);
/* Throws if LLVM has no such target. */
LLVMTargetMachineRef target_machine(Error *error, const Target *target, Effort effort);

/* Turns LLVM's error, if there is one, into ours, and throws it. */
void check_llvm(Error *error, LLVMErrorRef failure, const char *doing);
/* Verifies the module, since a bad one would end the process, and runs the passes that pay. */
void target_optimise(Error *error, LLVMTargetMachineRef machine, LLVMModuleRef module,
                     Effort effort);
LLVMMemoryBufferRef target_emit(Error *error, LLVMTargetMachineRef machine, LLVMModuleRef module,
                                LLVMCodeGenFileType type);
