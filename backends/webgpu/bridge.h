/* What the library sees of the WebGPU bridge: one table, in a module that it loads on demand.
 * This is the only header of the folder that others may include. */
#pragma once

#include "base/text.h"
#include "graph/cost.h"
#include "plan/backend.h"

#define BRIDGE_MODULE "liblockstep_webgpu.so"
#define BRIDGE_SYMBOL "lk_webgpu_bridge"

/* An engine's hold on a GPU. It opens the device when first needed, and again once it is lost. */
typedef struct Gpu Gpu;

typedef struct Adapter {
    char name[128];
    const char *kind; /* "discrete", "integrated", "software" or "unknown" */
    const char *api;  /* such as "Vulkan" */
    GpuClass gpu_class;
    bool is_hardware, has_f64, has_i64, has_timestamps;
    int subgroup_lanes; /* that each subgroup has at least; 0 if shaders cannot use them */
    bool has_f16;
    int64_t largest_array; /* in bytes, of one binding */
} Adapter;

typedef LIST(Adapter) AdapterList;

/* Takes the time that the GPU spent on one step. */
typedef void StepTimed(void *context, const Step *step, double seconds);

/* Copies memory on the engine's threads. It may be called from several threads at once. */
typedef struct Copier {
    void (*copy)(void *context, void *to, const void *from, size_t bytes);
    void *context;
} Copier;

typedef struct Bridge {
    const char *version; /* must be the library's, whose structs the module shares */

    /* The options and the copier must outlast it. Null when memory runs out. */
    Gpu *(*gpu_new)(const lk_engine_options *options, Copier copier);
    void (*gpu_free)(Gpu *gpu);
    AdapterList (*adapters)(Gpu *gpu, Arena *arena);
    /* Gives the one that the engine's options choose, and its index. Throws if there is none. */
    int (*choose)(Gpu *gpu, Adapter *chosen, Error *error);

    /* Takes over `used`, which is null or that of an ended run of the same program, to keep what it
     * has worked out. Null when memory runs out. */
    Backend *(*backend_new)(Gpu *gpu, Backend *used, const lk_run_options *options, Error *error,
                            const atomic_int *stop);
    /* From now on gives each step a compute pass of its own, and so no tiles, and times it by
     * timestamp queries. A null `timed` ends that. */
    void (*time_steps)(Backend *backend, StepTimed *timed, void *context);
    /* Whether an array's elements are on a GPU. */
    bool (*holds)(const OwnedArray *owned);

    void (*list)(Text *text, const Function *kernel);
} Bridge;
