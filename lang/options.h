/* What a program is compiled with, besides its text. */
#pragma once

#include "ir/ir.h"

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
