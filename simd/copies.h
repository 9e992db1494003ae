/* A boundary condition's interior only copies its input. Where the two share their storage, the
 * interior has nothing to do, and the kernel costs only its edges. */
#pragma once

#include "ir/ir.h"

/* By array id: the parameter that each output is a copy of. Null if the version does any more. */
const Array **find_copied(Arena *arena, const Function *interior);
