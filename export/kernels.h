/* The machine code of an export. */
#pragma once

#include "export/job.h"

/* Fills in the job's kernels, and the math routines that they call: at each of the target's levels,
 * all of the program's own and all that its passes are likely to derive. */
void compile_kernels(Export *job);
