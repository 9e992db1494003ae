/* The machines that a listing can be made for. LLVM ends the process when it meets a name that it
 * does not know, and its C API cannot list them, so a name is checked here first. */
#pragma once

#include "base/error.h"

/* The size of the processor's vectors. Throws unless the triple and the processor are known. */
int named_vector_bytes(Error *error, const char *triple, const char *processor);
int target_host_vector_bytes(void);
