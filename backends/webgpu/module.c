/* The module's one exported symbol. */
#include "backends/webgpu/executor.h"
#include "backends/webgpu/gpu.h"
#include "backends/webgpu/resident.h"
#include "backends/webgpu/wgsl/kernel.h"

static bool holds(const OwnedArray *owned) {
    return kept_buffer(owned, NULL) != NULL;
}

static void list(Text *text, const Function *kernel) {
    Shader *shader = shader_new(text->arena);
    kernel_shader(shader, kernel, (KernelShape){1, 1, .group_size = GROUP_SIZE});
    text_add(text, "%s", shader->source);
}

LK_API const Bridge lk_webgpu_bridge = {LK_VERSION,          gpu_new,    gpu_free,
                                        gpu_adapters,        gpu_choose, executor_new,
                                        executor_time_steps, holds,      list};
