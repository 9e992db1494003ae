/* For LD_PRELOAD: saves each shader that a process compiles in the folder that WGSL_FOLDER names,
 * so that dawn/validate.mjs can check it. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <wgpu.h>

__attribute__((visibility("default"))) WGPUShaderModule
wgpuDeviceCreateShaderModule(WGPUDevice device, const WGPUShaderModuleDescriptor *descriptor) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/XXXXXX.wgsl", getenv("WGSL_FOLDER"));
    FILE *file = fdopen(mkstemps(path, sizeof ".wgsl" - 1), "w");
    const WGPUShaderSourceWGSL *source = (const WGPUShaderSourceWGSL *)descriptor->nextInChain;
    if (!file || fputs(source->code.data, file) < 0 || fclose(file)) {
        perror(path);
        abort();
    }
    WGPUProcDeviceCreateShaderModule create = dlsym(RTLD_NEXT, __func__);
    return create(device, descriptor);
}
