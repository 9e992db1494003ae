/* The machine's adapters, and the choice among them. */
#pragma once

#include <wgpu.h>

#include "backends/webgpu/bridge.h"

enum { MOST_ADAPTERS = 64 };

typedef struct Adapters {
    WGPUInstance instance;
    WGPUAdapter handles[MOST_ADAPTERS];
    Adapter facts[MOST_ADAPTERS];
    int count;
} Adapters;

void adapters_find(Adapters *adapters);
void adapters_release(Adapters *adapters);

/* The index of the adapter that `wanted` names, or of the best if that is null. Returns -1, having
 * filled the error, if there is none. */
int adapters_choose(const Adapter *facts, int count, const char *wanted, Error *error);

#define NATIVE_FEATURE(name) ((WGPUFeatureName)WGPUNativeFeature_##name)
