#include "backends/webgpu/staging.h"

#include "base/memory.h"
#include "base/numbers.h"

enum { SMALLEST_STAGE = 128 << 10 };

Staging *staging_take(Device *device, Error *error) {
    pthread_mutex_lock(&device->lock);
    Staging *staging = device->stagings;
    device->stagings = staging ? staging->next : NULL;
    pthread_mutex_unlock(&device->lock);
    staging = staging ? staging : error_need(error, memory_new(sizeof *staging));
    staging->next = NULL;
    return staging;
}

void staging_return(Device *device, Staging *staging) {
    pthread_mutex_lock(&device->lock);
    staging->next = device->stagings;
    device->stagings = staging;
    pthread_mutex_unlock(&device->lock);
}

static void stage_free(Stage *stage) {
    handle_free(stage->handle);
    ticket_release(stage->mapping);
    *stage = (Stage){0};
}

void staging_free(Staging *staging) {
    for (Staging *next = NULL; staging; staging = next) {
        next = staging->next;
        for (int i = 0; i < STAGES; i++) {
            stage_free(&staging->stages[TO_DEVICE][i]);
            stage_free(&staging->stages[TO_HOST][i]);
        }
        memory_free(staging);
    }
}

void stage_reserve(Stage *stage, Direction direction, int64_t bytes, Device *device, Error *error) {
    if (stage->handle && (int64_t)wgpuBufferGetSize(stage->handle) >= bytes)
        return;
    stage_free(stage);
    bytes = clamped(round_up(2 * bytes, SMALLEST_STAGE), SMALLEST_STAGE, LARGEST_STAGE);
    WGPUBufferUsage usage = direction == TO_HOST
                                ? WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst
                                : WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc;
    stage->handle = wgpuDeviceCreateBuffer(
        device->handle, &(WGPUBufferDescriptor){.usage = usage, .size = (uint64_t)bytes});
    if (device_has_failure()) {
        wgpuBufferRelease(stage->handle);
        stage->handle = NULL;
        device_check_allocation(device, error, bytes,
                                direction == TO_HOST ? "a download" : "an upload", NOWHERE);
    }
    if (direction == TO_DEVICE)
        stage_map(stage, direction, error);
}

void stage_map(Stage *stage, Direction direction, Error *error) {
    stage->mapping = ticket_for_mapping(
        stage->handle, direction == TO_HOST ? WGPUMapMode_Read : WGPUMapMode_Write, error);
}

typedef struct Mapped {
    WGPUBuffer buffer;
    Direction direction;
    size_t bytes;
    char *data;
} Mapped;

static void look_up(void *context) {
    Mapped *mapped = context;
    mapped->data = mapped->direction == TO_HOST
                       ? (char *)wgpuBufferGetConstMappedRange(mapped->buffer, 0, mapped->bytes)
                       : wgpuBufferGetMappedRange(mapped->buffer, 0, mapped->bytes);
}

char *stage_memory(const Stage *stage, Direction direction, int64_t bytes, Device *device,
                   Error *error) {
    Mapped mapped = {stage->handle, direction, (size_t)bytes, NULL};
    device_attempt(device, look_up, &mapped);
    device_check(device, error);
    return mapped.data;
}

void stage_unmap(Stage *stage) {
    wgpuBufferUnmap(stage->handle);
    ticket_release(stage->mapping);
    stage->mapping = NULL;
}
