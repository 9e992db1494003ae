/* Reads a program's text and all that it imports. */
#pragma once

#include "lang/options.h"
#include "lang/syntax.h"

/* Each file's declarations come once, after those of its imports. */
DeclarationList read_program(Arena *arena, const Source *root, const CompileOptions *options);
