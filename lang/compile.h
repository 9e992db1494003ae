/* Text to IR: the whole of the language's front end. */
#pragma once

#include "ir/compose.h"

typedef LIST(Source) SourceList;

typedef struct CompileOptions {
    const char *name;
    lk_math math;
    const char *const *defines; /* NAME=VALUE */
    int define_count;
    lk_find_import *find_import; /* these three as in lk_compile_options */
    void *context;
    bool read_imports;
    SourceList
        *imported; /* if not null, it gets those files, by the paths that find_import would get */
    bool is_built_in; /* the text is Lockstep's own */
} CompileOptions;

/* The kernels and plans, in the order of the source, ready to run. Where a kernel needs
 * several calls, a built-in plan stands for it. They live in `arena`. The caller
 * frees `scratch` afterwards. Throws the first fault, with its place. */
FunctionList compile_source(Arena *arena, Arena *scratch, const char *text, size_t length,
                            CompileOptions options);
