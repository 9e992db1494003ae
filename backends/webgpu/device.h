/* An open device, which all of an engine's runs share: its faults, its waits and its pipelines.
 *
 * wgpu panics if it is handed an invalid command buffer or a lost device. So whoever submits, polls
 * or reads a mapping calls device_check() first, and goes through device_attempt(). */
#pragma once

#include <pthread.h>

#include "backends/webgpu/adapter.h"
#include "backends/webgpu/wgsl/shader.h"

/* Each handle has a reference of its own. */
typedef struct Pipeline {
    WGPUComputePipeline handle;
    WGPUBindGroupLayout layout;
} Pipeline;

enum { KEPT_PIPELINES = 256 };

typedef struct Device {
    atomic_int holders;
    Adapter adapter;
    WGPUDevice handle;
    WGPUQueue queue;
    WGPULimits limits;
    int process;         /* that opened it */
    double longest_wait; /* seconds that one wait may take */
    atomic_bool is_lost;
    char loss[256]; /* why, once it is */

    pthread_rwlock_t copier_lock;
    Copier copier; /* or none */

    pthread_mutex_t lock; /* for the rest */
    struct {
        char *source;
        Pipeline pipeline;
    } pipelines[KEPT_PIPELINES]; /* the latest used first */
    struct Buffer *spare;        /* see backends/webgpu/buffer.h */
    int64_t spared_bytes;        /* the most that those may take */
    struct Staging *stagings;    /* that no transfer has */
    void *spare_pages;           /* of the host's, that the last large result was read into */
    int64_t spare_page_bytes;
    struct Device *next_lost;
} Device;

/* Returns null, having filled the error, if it fails. */
Device *device_open(WGPUAdapter handle, const Adapter *adapter, Error *error);
Device *device_hold(Device *device);
/* Returns whether that was the last hold. The caller then frees the buffers, and closes it. */
bool device_let_go(Device *device);
void device_close(Device *device);

/* Waits for any copy that the last one is making. */
void device_set_copier(Device *device, Copier copier);
void device_copy(Device *device, void *to, const void *from, size_t bytes);
/* Room for a result on the host. To touch new pages takes longer than to fill them from the GPU, so
 * the last large block is kept. Null may be returned to it. */
void *device_take_host_memory(Device *device, int64_t bytes, Error *error);
void device_return_host_memory(Device *device, void *block, int64_t bytes);
/* The command buffers that it should have queued at once. */
int device_in_flight(const Device *device);
/* Frees a buffer's memory even if a bind group still holds it. It may be null. */
void handle_free(WGPUBuffer handle);

/* Throws if the device is lost, or if a call on this thread has failed since the last check. */
void device_check(Device *device, Error *error);
/* The same, where the call wanted this much memory for `what`. */
void device_check_allocation(Device *device, Error *error, int64_t bytes, const char *what,
                             Place place);
/* Makes a call that may panic, unless the device is lost. A panic loses it. */
void device_attempt(Device *device, void (*call)(void *context), void *context);
bool device_has_failure(void);
void device_forget_failure(void);

/* Word of something that the device will finish. It may come on any thread, and after its waiter
 * has given up. */
typedef struct Ticket Ticket;
Ticket *ticket_for_work(Device *device, Error *error);
Ticket *ticket_for_mapping(WGPUBuffer buffer, WGPUMapMode mode, Error *error);
/* Throws if it fails or takes too long, once `stop`, which may be null, is raised, or after a
 * deadline that is not zero. */
void ticket_wait(Ticket *ticket, Device *device, Error *error, const atomic_int *stop,
                 double deadline);
void ticket_release(Ticket *ticket); /* which may be null */

/* Compiles a shader, unless the same text was compiled before. */
Pipeline device_pipeline(Device *device, const Shader *shader, Error *error);
void pipeline_release(Pipeline pipeline);
