/* How much code a driver will have to compile. Its time grows faster than that, so whatever copies
 * a body, for the cells of a block or the rounds of a loop, holds the copies to a limit. */
#pragma once

#include "ir/ir.h"

/* In operations, with each routine of the library inlined, as every driver has it. */
int code_size(const Block *block);
/* Its reads and writes of memory, which take a driver longest. */
int code_accesses(const Block *block);
