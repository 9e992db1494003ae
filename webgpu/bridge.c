/* The module's one exported symbol. */
#include "webgpu/executor.h"
#include "webgpu/gpu.h"
#include "webgpu/transfer.h"
#include "webgpu/wgsl/kernel.h"

static bool holds(const Kept *kept) {
    return kept_buffer(kept, NULL) != NULL;
}

static void list(Text *text, const Function *kernel) {
    text_add(text, "%s",
             kernel_shader(text->arena, kernel, (KernelShape){1, .columns = 1})->source);
}

LK_API const Bridge lk_webgpu_bridge = {LK_VERSION,          gpu_new,    gpu_free,
                                        gpu_adapters,        gpu_choose, executor_new,
                                        executor_time_steps, holds,      list};
