/* One kernel through LLVM, in a context of its own, since a context keeps every type that it has
 * seen. */
#pragma once

#include "ir/code.h"
#include "jit/target.h"
#include "simd/layout.h"

/* Starts as `{arena, kernel, options}`. Whatever is thrown, compilation_free() cleans up. */
typedef struct Compilation {
    Arena *arena;
    const Function *kernel;
    CodeOptions options;
    Target target;
    Layout layout;
    Effort effort;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder, prologue;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef output;
} Compilation;

/* The stages, in order, once the target is set. */
void compile_layout(Compilation *compilation);
void compile_module(Compilation *compilation, const char *symbol);
void compile_output(Compilation *compilation, LLVMCodeGenFileType type);
/* The two halves of compile_module(). Nothing reads the kernel after the first. */
void compile_emit(Compilation *compilation, const char *symbol);
void compile_optimise(Compilation *compilation);
/* What the stages found out, with no addresses. */
Code compiled_code(const Compilation *compilation);

void compilation_free(Compilation *compilation);
