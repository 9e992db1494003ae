/* SLEEF, for a library that has to hold its own math. Distributions have it only as a shared
 * library, so an export holds that as it would lie in memory: see MathImage. */
#pragma once

#include "export/archive.h"
#include "export/job.h"
#include "standalone/table.h"

typedef struct SleefImage {
    Bytes file, memory;
    size_t start; /* the address in the shared library at which `memory` begins */
    size_t alignment, writable_start;
    LIST(ImagePointer) pointers;
} SleefImage;

/* From the library that the JIT uses, or for another target, from the one beside its executor. */
SleefImage sleef_image_read(const Export *job);

/* Where a function is in the memory. */
size_t sleef_image_find(const Export *job, const SleefImage *image, const char *name);
