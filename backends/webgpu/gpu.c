#include "backends/webgpu/gpu.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct Gpu {
    const lk_engine_options *options;
    Copier copier;
    pthread_mutex_t lock;
    Adapters adapters; /* found when first needed */
    Device *device;
};

Gpu *gpu_new(const lk_engine_options *options, Copier copier) {
    Gpu *gpu = memory_new(sizeof *gpu);
    if (gpu) {
        gpu->options = options;
        gpu->copier = copier;
        pthread_mutex_init(&gpu->lock, NULL);
    }
    return gpu;
}

/* Arrays on the device may outlast the engine and its threads. */
static void let_go(Gpu *gpu) {
    if (gpu->device)
        device_set_copier(gpu->device, (Copier){0});
    device_release(gpu->device);
    gpu->device = NULL;
}

void gpu_free(Gpu *gpu) {
    let_go(gpu);
    adapters_release(&gpu->adapters);
    pthread_mutex_destroy(&gpu->lock);
    memory_free(gpu);
}

const lk_engine_options *gpu_options(const Gpu *gpu) {
    return gpu->options;
}

AdapterList gpu_adapters(Gpu *gpu, Arena *arena) {
    AdapterList list = {NEW_ARRAY(arena, Adapter, MOST_ADAPTERS), .capacity = MOST_ADAPTERS};
    pthread_mutex_lock(&gpu->lock);
    adapters_find_all(&gpu->adapters);
    list.count = gpu->adapters.count;
    memcpy(list.items, gpu->adapters.facts, sizeof gpu->adapters.facts);
    pthread_mutex_unlock(&gpu->lock);
    return list;
}

int gpu_choose(Gpu *gpu, Adapter *chosen, Error *error) {
    pthread_mutex_lock(&gpu->lock);
    int index = adapters_choose(&gpu->adapters, gpu->options->adapter, error);
    if (index >= 0)
        *chosen = gpu->adapters.facts[index];
    pthread_mutex_unlock(&gpu->lock);
    if (index < 0)
        error_rethrow(error);
    return index;
}

static Device *open_chosen(Gpu *gpu, Error *error) {
    Adapters *adapters = &gpu->adapters;
    int index = adapters_choose(adapters, gpu->options->adapter, error);
    Device *device =
        index < 0 ? NULL : device_open(adapters->handles[index], &adapters->facts[index], error);
    if (device)
        device_set_copier(device, gpu->copier);
    return device;
}

Device *gpu_device(Gpu *gpu, Error *error) {
    pthread_mutex_lock(&gpu->lock);
    if (gpu->device && atomic_load(&gpu->device->is_lost)) {
        let_go(gpu);
        adapters_release(&gpu->adapters); /* the GPU itself may have gone */
    }
    if (!gpu->device)
        gpu->device = open_chosen(gpu, error);
    Device *device = gpu->device;
    if (device && device->process != getpid()) {
        error_set(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                  "the GPU was opened before this process was forked, and cannot be used in it");
        device = NULL;
    }
    if (device)
        device_hold(device);
    pthread_mutex_unlock(&gpu->lock);
    if (!device)
        error_rethrow(error);
    return device;
}
