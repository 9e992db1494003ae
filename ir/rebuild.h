/* Copies a kernel through the builder, which is how every pass changes one.
 *
 * On the way it forwards what variables hold, takes the known side of a branch, unrolls short loops
 * of constant length, and turns local arrays that have only constant indices into variables. */
#pragma once

#include "ir/build.h"

/* Sees each node of the old kernel that does not nest, with `model` as its copy so far, whose
 * arguments and array are the new kernel's. It may change the model, or return a value to use
 * instead. Otherwise it returns null. */
typedef Node *Rewrite(void *context, Builder *builder, const Node *old, Node *model);

/* `rewrite` may be null. The copy may hold dead code; see ir/simplify.h. */
Function *rebuild(Arena *arena, const Function *kernel, Rewrite *rewrite, void *context);
