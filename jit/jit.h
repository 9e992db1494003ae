/* Kernels to machine code, through LLVM. No other folder sees LLVM, and this is all that they see.
 */
#pragma once

#include "base/text.h"
#include "ir/code.h"
#include "simd/layout.h"

/* An engine's compiler and its loaded code. Any thread may use it. */
typedef struct Jit Jit;

/* Null when memory runs out. LLVM is not started until a kernel needs it. */
Jit *jit_new(const lk_engine_options *options);
void jit_free(Jit *jit);

/* Gives a kernel's code as already loaded, or from the disk cache, or compiled. Kernels with
 * equal keys (ir/code_key.h) share theirs. */
CodeProvider jit_provider(Jit *jit);
/* Lets go of all the code of a kernel that is about to be freed. */
void jit_forget(Jit *jit, const Function *kernel);

/* Prints a kernel as IR with its lane facts, as LLVM IR, or as assembly. `target` is as for
 * lk_run_listing(). Throws. */
void jit_list(Text *text, const Function *kernel, CodeOptions options, lk_listing listing,
              const char *target);

/* What this processor's code is laid out for. */
VectorUnit jit_vector_unit(Arena *arena, CodeOptions options);
