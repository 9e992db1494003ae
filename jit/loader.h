/* Takes a kernel's object from the cache on disk, or else compiles it, and links it into the
 * process. Any thread that is inside the fork gate may use it. */
#pragma once

#include "ir/code_key.h"

typedef struct Loader Loader;

typedef struct Loaded {
    Code code; /* it has no entry if nothing is loaded */
    struct LLVMOrcOpaqueResourceTracker *tracker;
} Loaded;

typedef struct LoadRequest {
    const Function *kernel;
    CodeOptions options;
    CodeKey key;
    void (*has_read)(void *context); /* the kernel, which comes long before the code is made */
    void *context;
} LoadRequest;

/* Null when memory runs out. LLVM is not started until a kernel needs it. */
Loader *loader_new(const lk_engine_options *options);
void loader_free(Loader *loader);

/* A failure is left in `error`, and not thrown. */
Loaded loader_load(Loader *loader, Error *error, const LoadRequest *request);
void loader_unload(Loader *loader, Loaded *loaded);
