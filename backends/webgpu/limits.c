#include "backends/webgpu/limits.h"

#include <inttypes.h>

#include "base/numbers.h"

enum { LARGEST_UNIFORM = 1 << 16 }; /* that the encoder keeps room for */
/* Of indented lines. WGSL allows 127 levels of braces, and some lines open two. */
enum { DEEPEST_CODE = 108 };

int most_resources(const Device *device) {
    const WGPULimits *limits = &device->limits;
    return (int)least((int64_t)limits->maxStorageBuffersPerShaderStage - 1,
                      (int64_t)limits->maxBindingsPerBindGroup - 2);
}

const char *find_misfit(Arena *arena, const Device *device, const Shader *shader,
                        int uniform_bytes) {
    const Adapter *adapter = &device->adapter;
    const WGPULimits *limits = &device->limits;
    bool lacks_f64 = shader->needs_f64 && !adapter->has_f64;
    if (lacks_f64 || (shader->needs_i64 && !adapter->has_i64))
        return text_format(arena, "needs %s, a feature that the GPU '%s' lacks",
                           lacks_f64 ? "f64" : "i64", adapter->name);
    const struct {
        const char *fault, *unit;
        int64_t needed, allowed;
    } needs[] = {
        {"has too many bindings", "arrays", shader_bindings(shader), most_resources(device)},
        {"has too many scalars", "bytes", uniform_bytes,
         limits->maxUniformBufferBindingSize < LARGEST_UNIFORM
             ? (int64_t)limits->maxUniformBufferBindingSize
             : LARGEST_UNIFORM},
        {"takes too much workgroup memory", "bytes", shader->workgroup_bytes,
         limits->maxComputeWorkgroupStorageSize},
        {"has loops nested too deeply", "levels of blocks", shader->deepest, DEEPEST_CODE},
        {"has too large a workgroup", "invocations", shader->invocations,
         least(limits->maxComputeInvocationsPerWorkgroup, limits->maxComputeWorkgroupSizeX)}};
    for (int i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].needed > needs[i].allowed)
            return text_format(
                arena, "%s: it needs %" PRId64 " %s, and the GPU '%s' allows %" PRId64,
                needs[i].fault, needs[i].needed, needs[i].unit, adapter->name, needs[i].allowed);
    return NULL;
}

void check_dispatch(const Device *device, int64_t groups, Error *error) {
    int64_t longest = most(least(groups, GROUPS_IN_ROW), ceiling_divide(groups, GROUPS_IN_ROW));
    if (longest > device->limits.maxComputeWorkgroupsPerDimension)
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "a step needs %" PRId64
                    " workgroups along an axis, and the GPU '%s' allows %" PRIu32,
                    longest, device->adapter.name, device->limits.maxComputeWorkgroupsPerDimension);
}
