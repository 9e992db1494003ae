/* Brings a kernel into the form that backends compile. Each result is in `arena`. */
#pragma once

#include "ir/ir.h"

/* For a kernel from source: simplified, with its access maps, variants and rewrite. `written` is in
 * `arena` too, and is kept for the reference. */
Function *prepare_kernel(Arena *arena, Arena *scratch, Function *written);

/* For one that a pass has made, and which is used up: simplified, with its access maps. */
Function *prepare_derived(Arena *arena, Arena *scratch, Function *kernel);
/* Takes the asserts out of a copy's setup block: each launch has made them, as written. */
void drop_launch_checks(Function *kernel);
