/* Checks that a function is well formed: types, arguments, and what is in scope. */
#pragma once

#include "ir/ir.h"

/* Throws an internal error that names the fault, its node, and the `pass` that ran last. */
void verify(Arena *arena, const Function *function, const char *pass);
