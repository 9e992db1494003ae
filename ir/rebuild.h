/* Copies a kernel through the builder, which is how every pass changes one.
 *
 * On the way it forwards what variables hold, takes the known side of a branch, unrolls short loops
 * of constant length, and turns local arrays that have only constant indices into variables. */
#pragma once

#include "ir/build.h"

/* Sees each node of the old kernel that does not nest, with `model` as its copy so far, whose
 * arguments and array are the new kernel's. It may change the model, or return a value to use
 * instead, which for a node that has no value only says to drop it. Otherwise it returns null. */
typedef Node *Replacer(void *context, Builder *builder, const Node *old, Node *model);

/* `replace` may be null. The copy may hold dead code; see ir/simplify.h. */
Function *rebuild(Arena *arena, const Function *kernel, Replacer *replace, void *context);
/* A copy with all of its loops. */
Function *duplicate(Arena *arena, const Function *kernel);

/* One copy of a kernel's code, inside another kernel that is being built. */
typedef struct Splice Splice;

/* Copies the setup block. `arrays` has, by slot, the array that stands for each of the kernel's.
 * One that has no extents yet gets the kernel's. A null one must be replaced wherever it is used.
 */
Splice *splice_begin(Builder *builder, const Function *kernel, Array *const *arrays,
                     Replacer *replace, void *context);
/* The copy of one of the kernel's values. */
Node *splice_value(const Splice *splice, const Node *old);
/* Gives the kernel that is being built those axes of the domain that it lacks. */
void splice_domain(const Splice *splice);
/* Copies the body to where the builder is. */
void splice_body(Splice *splice);

/* A new parameter or result of the kernel that is being built, like one of another kernel's, but
 * with no extents. Parameters must come first. */
Array *build_port_like(Builder *builder, const Array *model);
/* Gives it scalar parameters like all of another's. */
void build_scalars_like(Builder *builder, const Function *model);
