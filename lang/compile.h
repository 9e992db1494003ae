/* Text to IR: the whole of the language's front end. */
#pragma once

#include "ir/compose.h"
#include "lang/options.h"

/* The kernels and plans, in the order of the source, ready to run. Where a kernel needs
 * several calls, a built-in plan stands for it. They live in `arena`. The caller
 * frees `scratch` afterwards. Throws the first fault, with its place. */
FunctionList compile_source(Arena *arena, Arena *scratch, const char *text, size_t length,
                            CompileOptions options);
