/* What a kernel's machine code is known by: its structure, and not its names, messages or place. */
#pragma once

#include "ir/code.h"

enum { CODE_KEY_DIGITS = 32 };

typedef struct CodeKey {
    char digits[CODE_KEY_DIGITS + 1]; /* a hash, in hexadecimal */
} CodeKey;

/* Kernels with equal keys can run each other's code, if that was made by the same build of Lockstep
 * for the same processor. A key is the same in every process. Throws. */
CodeKey code_key(Arena *scratch, const Function *kernel, CodeOptions options);
