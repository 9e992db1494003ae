/* Text to IR: the whole of the language's front end. */
#pragma once

#include "ir/compose.h"

typedef struct CompileOptions {
    const char *name;
    lk_math math;
    const char *const *defines; /* NAME=VALUE */
    int define_count;
} CompileOptions;

/* The kernels and plans, in the order of the source, ready to run. They live in `arena`. The caller
 * frees `scratch` afterwards. Throws the first fault, with its place. */
FunctionList compile_source(Arena *arena, Arena *scratch, const char *text, size_t length,
                            CompileOptions options);
