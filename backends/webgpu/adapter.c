#include "backends/webgpu/adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

static const char *const KINDS[] = {"discrete", "integrated", "unknown",
                                    "software"}; /* best first */

static Adapter describe(WGPUAdapter handle) {
    WGPUAdapterInfo info = {0};
    WGPULimits limits = {0};
    wgpuAdapterGetInfo(handle, &info);
    wgpuAdapterGetLimits(handle, &limits);
    Adapter adapter = {
        .kind = KINDS[info.adapterType == WGPUAdapterType_DiscreteGPU     ? 0
                      : info.adapterType == WGPUAdapterType_IntegratedGPU ? 1
                      : info.adapterType == WGPUAdapterType_CPU           ? 3
                                                                          : 2],
        .api = info.backendType == WGPUBackendType_Vulkan  ? "Vulkan"
               : info.backendType == WGPUBackendType_Metal ? "Metal"
                                                           : "Direct3D 12",
        .gpu_class = info.adapterType == WGPUAdapterType_DiscreteGPU ? GPU_DISCRETE
                     : info.adapterType == WGPUAdapterType_CPU       ? GPU_SOFTWARE
                                                                     : GPU_INTEGRATED,
        .is_hardware = info.adapterType != WGPUAdapterType_CPU,
        .has_f64 = wgpuAdapterHasFeature(handle, NATIVE_FEATURE(ShaderF64)),
        .has_i64 = wgpuAdapterHasFeature(handle, NATIVE_FEATURE(ShaderInt64)),
        .has_timestamps = wgpuAdapterHasFeature(handle, WGPUFeatureName_TimestampQuery),
        .largest_array = (int64_t)(limits.maxStorageBufferBindingSize < limits.maxBufferSize
                                       ? limits.maxStorageBufferBindingSize
                                       : limits.maxBufferSize)};
    snprintf(adapter.name, sizeof adapter.name, "%.*s", (int)info.device.length, info.device.data);
    wgpuAdapterInfoFreeMembers(info);
    return adapter;
}

void adapters_find(Adapters *adapters) {
    /* OpenGL would list the same GPUs again, with lower limits. */
    WGPUInstanceExtras extras = {{.sType = (WGPUSType)WGPUSType_InstanceExtras},
                                 .backends = WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels};
    adapters->count = 0;
    adapters->instance =
        wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    if (!adapters->instance ||
        wgpuInstanceEnumerateAdapters(adapters->instance, NULL, NULL) > MOST_ADAPTERS)
        return;
    adapters->count =
        (int)wgpuInstanceEnumerateAdapters(adapters->instance, NULL, adapters->handles);
    for (int i = 0; i < adapters->count; i++)
        adapters->facts[i] = describe(adapters->handles[i]);
}

void adapters_release(Adapters *adapters) {
    while (adapters->count)
        wgpuAdapterRelease(adapters->handles[--adapters->count]);
    if (adapters->instance)
        wgpuInstanceRelease(adapters->instance);
    adapters->instance = NULL;
}

static bool is_named(const Adapter *adapter, int index, const char *wanted, int count) {
    char *end = NULL;
    long number = strtol(wanted, &end, 10);
    /* A larger number, such as 4090, is a part of a name. */
    return *wanted && !*end && number < most(count, 10) ? number == index
                                                        : strcasestr(adapter->name, wanted) != NULL;
}

int adapters_choose(const Adapter *facts, int count, const char *wanted, Error *error) {
    for (int kind = 0; kind < COUNT_OF(KINDS); kind++)
        for (int i = 0; i < count; i++)
            if (facts[i].kind == KINDS[kind] && (!wanted || is_named(&facts[i], i, wanted, count)))
                return i;
    char names[512] = "";
    for (int i = 0; i < count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%d: %s", i ? ", " : "", i,
                 facts[i].name);
    if (count)
        error_set(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                  "no GPU adapter matches '%s'; the adapters are %s", wanted, names);
    else
        error_set(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                  "no GPU adapter was found: WebGPU needs a Vulkan driver, such as the GPU "
                  "maker's or Debian's mesa-vulkan-drivers");
    return -1;
}
