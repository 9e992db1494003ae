#include "backends/webgpu/adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

static const char OPENGL[] = "OpenGL";
static const char *const KINDS[] = {"discrete", "integrated", "unknown",
                                    "software"}; /* best first */

/* wgpu does not say how wide subgroups are. WebGPU promises four lanes. */
static int subgroup_lanes(WGPUAdapter handle, uint32_t vendor) {
    enum { NVIDIA = 0x10DE, AMD = 0x1002, APPLE = 0x106B };
    return !wgpuAdapterHasFeature(handle, NATIVE_FEATURE(Subgroup)) ? 0
           : vendor == NVIDIA || vendor == AMD || vendor == APPLE   ? 32
                                                                    : 4;
}

static const char *api_name(WGPUBackendType backend) {
    return backend == WGPUBackendType_Vulkan  ? "Vulkan"
           : backend == WGPUBackendType_Metal ? "Metal"
           : backend == WGPUBackendType_D3D12 ? "Direct3D 12"
                                              : OPENGL;
}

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
        .api = api_name(info.backendType),
        .gpu_class = info.adapterType == WGPUAdapterType_DiscreteGPU ? GPU_DISCRETE
                     : info.adapterType == WGPUAdapterType_CPU       ? GPU_SOFTWARE
                                                                     : GPU_INTEGRATED,
        .is_hardware = info.adapterType != WGPUAdapterType_CPU,
        .has_f64 = wgpuAdapterHasFeature(handle, NATIVE_FEATURE(ShaderF64)),
        .has_i64 = wgpuAdapterHasFeature(handle, NATIVE_FEATURE(ShaderInt64)),
        .has_timestamps = wgpuAdapterHasFeature(handle, WGPUFeatureName_TimestampQuery),
        .subgroup_lanes = subgroup_lanes(handle, info.vendorID),
        .has_f16 = wgpuAdapterHasFeature(handle, WGPUFeatureName_ShaderF16),
        .largest_array = (int64_t)(limits.maxStorageBufferBindingSize < limits.maxBufferSize
                                       ? limits.maxStorageBufferBindingSize
                                       : limits.maxBufferSize)};
    snprintf(adapter.name, sizeof adapter.name, "%.*s", (int)info.device.length, info.device.data);
    wgpuAdapterInfoFreeMembers(info);
    return adapter;
}

static void find_next_set(Adapters *adapters) {
    int set = adapters->sets_found++;
    WGPUInstanceExtras extras = {{.sType = (WGPUSType)WGPUSType_InstanceExtras},
                                 .backends = set == OPENGL_API ? WGPUInstanceBackend_GL
                                                               : WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels};
    WGPUInstance instance = adapters->instances[set] =
        wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    if (!instance ||
        adapters->count + (int)wgpuInstanceEnumerateAdapters(instance, NULL, NULL) > MOST_ADAPTERS)
        return;
    size_t found =
        wgpuInstanceEnumerateAdapters(instance, NULL, adapters->handles + adapters->count);
    for (; found; found--, adapters->count++)
        adapters->facts[adapters->count] = describe(adapters->handles[adapters->count]);
}

void adapters_find_all(Adapters *adapters) {
    while (adapters->sets_found < API_SETS)
        find_next_set(adapters);
}

void adapters_release(Adapters *adapters) {
    while (adapters->count)
        wgpuAdapterRelease(adapters->handles[--adapters->count]);
    while (adapters->sets_found)
        if (adapters->instances[--adapters->sets_found])
            wgpuInstanceRelease(adapters->instances[adapters->sets_found]);
}

/* OpenGL's software adapter is on most machines, and is slower than the CPU backend. */
static bool is_wanted(const Adapter *adapter, int index, const char *wanted) {
    if (!wanted)
        return adapter->is_hardware || adapter->api != OPENGL;
    char *end = NULL;
    long number = strtol(wanted, &end, 10);
    /* A larger number, such as 4090, is a part of a name. */
    if (*wanted && !*end && number < MOST_ADAPTERS)
        return number == index;
    return strcasecmp(adapter->api, wanted) == 0 || strcasestr(adapter->name, wanted);
}

static int find_best(const Adapters *adapters, const char *wanted, bool is_opengl) {
    for (int kind = 0; kind < COUNT_OF(KINDS); kind++) {
        for (int i = 0; i < adapters->count; i++) {
            const Adapter *adapter = &adapters->facts[i];
            if (adapter->kind == KINDS[kind] && (adapter->api == OPENGL) == is_opengl &&
                is_wanted(adapter, i, wanted))
                return i;
        }
    }
    return -1;
}

int adapters_choose(Adapters *adapters, const char *wanted, Error *error) {
    for (int set = 0; set < API_SETS; set++) {
        if (adapters->sets_found == set)
            find_next_set(adapters);
        int index = find_best(adapters, wanted, set == OPENGL_API);
        if (index >= 0)
            return index;
    }
    char names[512] = "";
    for (int i = 0; i < adapters->count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%d: %s (%s)",
                 i ? ", " : "", i, adapters->facts[i].name, adapters->facts[i].api);
    if (wanted && adapters->count)
        error_set(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                  "no GPU adapter matches '%s'; the adapters are %s", wanted, names);
    else
        error_set(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                  "no GPU adapter was found: WebGPU needs a Vulkan or OpenGL driver, such as the "
                  "GPU maker's or Debian's mesa-vulkan-drivers%s",
                  adapters->count ? "; the adapter 'OpenGL' is software, and must be asked for"
                                  : "");
    return -1;
}
