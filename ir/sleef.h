/* Which of SLEEF's functions stands for a math built-in. */
#pragma once

#include "ir/op.h"

typedef struct SleefName {
    char text[64];
} SleefName;

/* Of the shared library that the JIT calls. */
const char *sleef_library_path(void);

/* `bytes` is as for math_routine(). A processor that is not x86-64 is AArch64. */
SleefName sleef_name(Op op, Type type, int bytes, lk_math math, bool is_x86, bool has_fma);
