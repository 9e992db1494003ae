#include "tests/webgpu/driver.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/* As much of vulkan.h as is needed. */
enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4, TYPE_DISCRETE = 2, TYPE_CPU = 4 };
enum {
    SHADER_FLOAT64 = 43 /* words into VkPhysicalDeviceFeatures2 */,
    LARGE_ALLOCATION = 32 << 20
};

typedef struct Properties {
    uint32_t api, version, vendor, device, type;
    char name[256], cache[16];
    struct {
        uint32_t first_eleven[11];
        uint64_t granularity, sparse_space;
        uint32_t sets, samplers, uniform_buffers, storage_buffers;
    } limits;
} Properties;

typedef struct Allocation {
    uint32_t type;
    const void *next;
    uint64_t bytes;
} Allocation;

typedef void *Finder(void *handle, const char *name);

Driver driver;

static struct {
    Finder *find_for_device;
    int (*enumerate)(void *instance, uint32_t *count, void **devices);
    void (*properties)(void *device, Properties *properties);
    void (*features)(void *device, uint32_t *features);
    int (*allocate)(void *device, const Allocation *allocation, const void *host, void *memory);
    int (*submit)(void *queue, uint32_t count, const void *submits, uint64_t fence);
    int (*progress)(void *device, uint64_t semaphore, uint64_t *value);
} real;

static int enumerate(void *instance, uint32_t *count, void **devices) {
    if (!driver.is_absent)
        return real.enumerate(instance, count, devices);
    *count = 0;
    return 0;
}

static void get_properties(void *device, Properties *properties) {
    real.properties(device, properties);
    if (driver.is_discrete || driver.is_software)
        properties->type = driver.is_discrete ? TYPE_DISCRETE : TYPE_CPU;
    if (driver.has_few_bindings)
        properties->limits.storage_buffers = 8;
}

static void get_features(void *device, uint32_t *features) {
    real.features(device, features);
    features[SHADER_FLOAT64] &= !driver.lacks_f64;
}

static int allocate(void *device, const Allocation *allocation, const void *host, void *memory) {
    return driver.is_out_of_memory && allocation->bytes >= LARGE_ALLOCATION
               ? OUT_OF_DEVICE_MEMORY
               : real.allocate(device, allocation, host, memory);
}

static bool counts_down(atomic_int *left) {
    return *left > 0 && atomic_fetch_sub(left, 1) == 1;
}

static int submit(void *queue, uint32_t count, const void *submits, uint64_t fence) {
    driver.submits++;
    return counts_down(&driver.submits_to_loss) ? DEVICE_LOST
                                                : real.submit(queue, count, submits, fence);
}

static int get_progress(void *device, uint64_t semaphore, uint64_t *value) {
    int result = real.progress(device, semaphore, value);
    *value = driver.is_stuck ? 0 : *value;
    return counts_down(&driver.looks_to_loss) ? DEVICE_LOST : result;
}

static void *find_for_device(void *device, const char *name);

static void *replaced(const char *name, void *function) {
    static const struct {
        const char *name;
        void *real, *replacement;
    } calls[] = {{"vkGetDeviceProcAddr", &real.find_for_device, find_for_device},
                 {"vkEnumeratePhysicalDevices", &real.enumerate, enumerate},
                 {"vkGetPhysicalDeviceProperties", &real.properties, get_properties},
                 {"vkGetPhysicalDeviceFeatures2KHR", &real.features, get_features},
                 {"vkAllocateMemory", &real.allocate, allocate},
                 {"vkQueueSubmit", &real.submit, submit},
                 {"vkGetSemaphoreCounterValue", &real.progress, get_progress}};
    for (size_t i = 0; function && i < sizeof calls / sizeof *calls; i++) {
        if (strcmp(calls[i].name, name) == 0) {
            memcpy(calls[i].real, (const void *)&function, sizeof function);
            return calls[i].replacement;
        }
    }
    return function;
}

static void *find_for_device(void *device, const char *name) {
    return replaced(name, real.find_for_device(device, name));
}

__attribute__((visibility("default"))) void *vkGetInstanceProcAddr(void *instance,
                                                                   const char *name) {
    Finder *find = (Finder *)dlsym(dlopen(VULKAN_LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    return replaced(name, find(instance, name));
}
