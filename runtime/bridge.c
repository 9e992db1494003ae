#include "runtime/bridge.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static struct {
    const Bridge *bridge;
    char failure[512];
} module;

/* The module lies beside this library. It is never unloaded, since drivers leave threads behind. */
static void load(void) {
    Dl_info library;
    dladdr(&module, &library);
    const char *slash = strrchr(library.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" BRIDGE_MODULE,
             slash ? (int)(slash + 1 - library.dli_fname) : 0, library.dli_fname);
    void *handle = dlopen(path, RTLD_NOW);
    const Bridge *bridge = handle ? dlsym(handle, BRIDGE_SYMBOL) : NULL;
    if (bridge && strcmp(bridge->version, LK_VERSION) == 0)
        module.bridge = bridge;
    else
        snprintf(module.failure, sizeof module.failure, "%s",
                 bridge ? "it is from another version of Lockstep" : dlerror());
}

const Bridge *load_bridge(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!module.bridge)
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "the WebGPU bridge could not be loaded (%s); docs/gpu.md says how to build it",
                    module.failure);
    return module.bridge;
}

bool gpu_holds(const OwnedArray *owned) {
    return owned && module.bridge && module.bridge->holds(owned);
}

void gpu_close(Gpu *gpu) {
    if (gpu)
        module.bridge->gpu_free(gpu);
}
