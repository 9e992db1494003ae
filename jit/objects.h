/* Object files for any target, for a library that runs without LLVM. Any thread may ask. */
#pragma once

#include "ir/code.h"

typedef struct Object {
    const char *bytes; /* in the arena */
    size_t size;
    Code code; /* of a kernel, but for the addresses */
} Object;

/* `target` is as for lk_run_listing(). Both throw. */
Object jit_compile_object(Arena *arena, const Function *kernel, CodeOptions options,
                          const char *target, const char *symbol);
/* From a module in LLVM's own language. */
Object jit_assemble_object(Arena *arena, const char *module, const char *target);
