/* The machine's adapters, and the choice among them. */
#pragma once

#include <wgpu.h>

#include "backends/webgpu/bridge.h"

enum { MOST_ADAPTERS = 64 };

/* Starting OpenGL is slow, and it mostly lists the same GPUs again, with lower limits. So its
 * adapters come last, and are looked for only when the others will not do. */
enum { NATIVE_APIS, OPENGL_API, API_SETS };

/* Starts zeroed. */
typedef struct Adapters {
    WGPUInstance instances[API_SETS];
    WGPUAdapter handles[MOST_ADAPTERS];
    Adapter facts[MOST_ADAPTERS];
    int count, sets_found;
} Adapters;

void adapters_find_all(Adapters *adapters);
void adapters_release(Adapters *adapters);

/* The index of the adapter that `wanted` names, or of the best if that is null. Returns -1, having
 * filled the error, if there is none. */
int adapters_choose(Adapters *adapters, const char *wanted, Error *error);

#define NATIVE_FEATURE(name) ((WGPUFeatureName)WGPUNativeFeature_##name)
