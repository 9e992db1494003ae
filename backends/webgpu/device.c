#include "backends/webgpu/device.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/webgpu/panic.h"
#include "base/clock.h"
#include "base/memory.h"

enum { SMALLEST_MAPPED = 4 << 20, LARGEST_SPARED = 1 << 30 }; /* bytes of the host's */
static const double LONGEST_WAIT = 120;
static const double SPINNING_SECONDS = 2e-2, LONGEST_NAP = 1e-3;

/* ---- Faults ---- */

/* wgpu reports a call's failure during the call, so on the caller's thread. */
static _Thread_local struct {
    WGPUErrorType type;
    char message[768];
} failure;

/* wgpu's messages are indented trees, of many lines. */
static void copy_on_one_line(char *into, size_t room, WGPUStringView message) {
    size_t length = 0;
    for (size_t i = 0; i < message.length && message.data[i] && length + 1 < room; i++) {
        char next = (char)((unsigned char)message.data[i] < ' ' ? ' ' : message.data[i]);
        if (next != ' ' || (length && into[length - 1] != ' '))
            into[length++] = next;
    }
    into[length - (length && into[length - 1] == ' ')] = 0;
}

static void on_failure(const WGPUDevice *handle, WGPUErrorType type, WGPUStringView message,
                       void *first, void *second) {
    (void)handle, (void)first, (void)second;
    if (failure.type) /* the first is the cause of the rest */
        return;
    failure.type = type;
    copy_on_one_line(failure.message, sizeof failure.message, message);
    if (strstr(failure.message, "Not enough memory left")) /* which wgpu calls a validation error */
        failure.type = WGPUErrorType_OutOfMemory;
}

static void lose(Device *device, WGPUStringView why) {
    pthread_mutex_lock(&device->lock);
    if (!atomic_load(&device->is_lost))
        copy_on_one_line(device->loss, sizeof device->loss, why);
    atomic_store(&device->is_lost, true);
    pthread_mutex_unlock(&device->lock);
}

static void on_loss(const WGPUDevice *handle, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *device, void *unused) {
    (void)handle, (void)reason, (void)unused;
    lose(device, message);
}

void device_attempt(Device *device, void (*call)(void *context), void *context) {
    if (!atomic_load(&device->is_lost) && !survive(call, context))
        lose(device, (WGPUStringView){"its driver failed", WGPU_STRLEN});
}

bool device_has_failure(void) {
    return failure.type != 0;
}

void device_forget_failure(void) {
    failure.type = 0;
}

void device_check(Device *device, Error *error) {
    WGPUErrorType type = failure.type;
    failure.type = 0;
    const char *name = device->adapter.name;
    if (atomic_load(&device->is_lost))
        error_throw(error, LK_ERROR_DEVICE, NOWHERE, "the GPU device '%s' was lost: %s", name,
                    device->loss);
    if (type == WGPUErrorType_OutOfMemory)
        error_throw(error, LK_ERROR_MEMORY, NOWHERE,
                    "the GPU '%s' is out of memory for its driver's own use: %s", name,
                    failure.message);
    if (type)
        error_throw(error, LK_ERROR_DEVICE, NOWHERE, "WebGPU reported %s on '%s': %s",
                    type == WGPUErrorType_Validation ? "a validation error" : "an internal error",
                    name, failure.message);
}

void device_check_allocation(Device *device, Error *error, int64_t bytes, const char *what,
                             Place place) {
    if (failure.type != WGPUErrorType_OutOfMemory) {
        device_check(device, error);
        return;
    }
    failure.type = 0;
    error_throw(error, LK_ERROR_MEMORY, place,
                "the GPU '%s' is out of memory: %" PRId64 " bytes were wanted for %s",
                device->adapter.name, bytes, what);
}

/* ---- Opening and closing ---- */

static void on_device(WGPURequestDeviceStatus status, WGPUDevice handle, WGPUStringView message,
                      void *context, void *unused) {
    (void)unused;
    Device *device = context;
    if (status == WGPURequestDeviceStatus_Success)
        device->handle = handle;
    else
        lose(device, message);
}

static void request(Device *device, WGPUAdapter adapter) {
    WGPUFeatureName features[5];
    size_t count = 0;
    if (device->adapter.has_f64)
        features[count++] = NATIVE_FEATURE(ShaderF64);
    if (device->adapter.has_i64)
        features[count++] = NATIVE_FEATURE(ShaderInt64);
    if (device->adapter.has_timestamps)
        features[count++] = WGPUFeatureName_TimestampQuery;
    if (device->adapter.has_f16)
        features[count++] = WGPUFeatureName_ShaderF16;
    if (device->adapter.subgroup_lanes)
        features[count++] = NATIVE_FEATURE(Subgroup);
    wgpuAdapterGetLimits(adapter, &device->limits);
    WGPUDeviceDescriptor wanted = {
        .requiredFeatureCount = count,
        .requiredFeatures = features,
        .requiredLimits = &device->limits,
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                   .callback = on_loss,
                                   .userdata1 = device},
        .uncapturedErrorCallbackInfo = {.callback = on_failure}};
    /* wgpu answers before it returns. */
    wgpuAdapterRequestDevice(
        adapter, &wanted,
        (WGPURequestDeviceCallbackInfo){
            .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = device});
}

Device *device_open(WGPUAdapter handle, const Adapter *adapter, Error *error) {
    Device *device = memory_new(sizeof *device);
    if (!device) {
        error_set(error, LK_ERROR_MEMORY, NOWHERE,
                  "out of memory: %zu bytes were wanted for opening the GPU", sizeof *device);
        return NULL;
    }
    const char *given = getenv("LOCKSTEP_GPU_PATIENCE");
    device->holders = 1;
    device->adapter = *adapter;
    device->process = getpid();
    device->longest_wait = given && atof(given) > 0 ? atof(given) : LONGEST_WAIT;
    pthread_mutex_init(&device->lock, NULL);
    pthread_rwlock_init(&device->copier_lock, NULL);
    request(device, handle);
    if (!device->handle) {
        error_set(error, LK_ERROR_DEVICE, NOWHERE, "the GPU '%s' could not be opened: %s",
                  adapter->name, device->loss);
        memory_free(device);
        return NULL;
    }
    device->queue = wgpuDeviceGetQueue(device->handle);
    return device;
}

Device *device_hold(Device *device) {
    atomic_fetch_add(&device->holders, 1);
    return device;
}

bool device_let_go(Device *device) {
    return atomic_fetch_sub(&device->holders, 1) == 1;
}

typedef struct Poll {
    WGPUDevice handle;
    bool is_idle;
} Poll;

/* A blocking poll could be neither cancelled nor timed out. */
static void poll(void *context) {
    Poll *self = context;
    self->is_idle = wgpuDevicePoll(self->handle, false, NULL);
}

static void release_handles(void *context) {
    const Device *device = context;
    wgpuQueueRelease(device->queue);
    wgpuDeviceRelease(device->handle);
}

static void *release_device(void *context) {
    Device *device = context;
    device_attempt(device, release_handles, device);
    pthread_mutex_destroy(&device->lock);
    pthread_rwlock_destroy(&device->copier_lock);
    memory_free(device);
    return NULL;
}

void device_close(Device *device) {
    memory_unmap(device->spare_pages, (size_t)device->spare_page_bytes);
    for (int i = 0; i < KEPT_PIPELINES && device->pipelines[i].source; i++) {
        memory_free(device->pipelines[i].source);
        pipeline_release(device->pipelines[i].pipeline);
    }
    /* Releasing a device waits for its work, which for a lost one may hang or abort. */
    if (atomic_load(&device->is_lost) || device->process != getpid()) {
        static _Atomic(Device *) lost;
        device->next_lost = atomic_exchange(&lost, device);
        return;
    }
    /* A run that was stopped may have left a long dispatch behind. */
    Poll last = {device->handle, true};
    device_attempt(device, poll, &last);
    pthread_t thread;
    if (!last.is_idle && pthread_create(&thread, NULL, release_device, device) == 0)
        pthread_detach(thread);
    else
        release_device(device);
}

/* ---- Memory ---- */

void device_set_copier(Device *device, Copier copier) {
    pthread_rwlock_wrlock(&device->copier_lock);
    device->copier = copier;
    pthread_rwlock_unlock(&device->copier_lock);
}

void device_copy(Device *device, void *to, const void *from, size_t bytes) {
    pthread_rwlock_rdlock(&device->copier_lock);
    if (device->copier.copy)
        device->copier.copy(device->copier.context, to, from, bytes);
    else
        memcpy(to, from, bytes);
    pthread_rwlock_unlock(&device->copier_lock);
}

/* Leaves a block as the spare one, and frees the last unless it has the size that is `wanted`. */
static void *exchange_pages(Device *device, void *pages, int64_t bytes, int64_t wanted) {
    pthread_mutex_lock(&device->lock);
    void *old = device->spare_pages;
    int64_t old_bytes = device->spare_page_bytes;
    device->spare_pages = pages;
    device->spare_page_bytes = bytes;
    pthread_mutex_unlock(&device->lock);
    if (old_bytes == wanted)
        return old;
    memory_unmap(old, (size_t)old_bytes);
    return NULL;
}

void *device_take_host_memory(Device *device, int64_t bytes, Error *error) {
    if (bytes < SMALLEST_MAPPED)
        return error_need(error, memory_new((size_t)bytes));
    void *pages = exchange_pages(device, NULL, 0, bytes);
    return pages ? pages : error_need(error, memory_map((size_t)bytes));
}

void device_return_host_memory(Device *device, void *block, int64_t bytes) {
    if (bytes < SMALLEST_MAPPED)
        memory_free(block);
    else if (bytes > LARGEST_SPARED)
        memory_unmap(block, (size_t)bytes);
    else if (block)
        exchange_pages(device, block, bytes, 0);
}

void handle_free(WGPUBuffer handle) {
    if (!handle)
        return;
    wgpuBufferDestroy(handle);
    wgpuBufferRelease(handle);
}

/* ---- Waiting ---- */

/* Lavapipe's submit waits for the one before, and cannot be stopped. */
int device_in_flight(const Device *device) {
    return device->adapter.is_hardware ? 3 : 1;
}

struct Ticket {
    atomic_int holders; /* the waiter and the callback */
    enum { PENDING, DONE, FAILED } _Atomic state;
};

static Ticket *ticket_new(Error *error) {
    Ticket *ticket = error_need(error, memory_new(sizeof *ticket));
    ticket->holders = 2;
    return ticket;
}

void ticket_release(Ticket *ticket) {
    if (ticket && atomic_fetch_sub(&ticket->holders, 1) == 1)
        memory_free(ticket);
}

static void punch(Ticket *ticket, bool succeeded) {
    ticket->state = succeeded ? DONE : FAILED;
    ticket_release(ticket);
}

static void on_work(WGPUQueueWorkDoneStatus status, void *ticket, void *unused) {
    (void)unused;
    punch(ticket, status == WGPUQueueWorkDoneStatus_Success);
}

static void on_mapping(WGPUMapAsyncStatus status, WGPUStringView message, void *ticket,
                       void *unused) {
    (void)message, (void)unused;
    punch(ticket, status == WGPUMapAsyncStatus_Success);
}

Ticket *ticket_for_work(Device *device, Error *error) {
    Ticket *ticket = ticket_new(error);
    wgpuQueueOnSubmittedWorkDone(
        device->queue, (WGPUQueueWorkDoneCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                       .callback = on_work,
                                                       .userdata1 = ticket});
    return ticket;
}

Ticket *ticket_for_mapping(WGPUBuffer buffer, WGPUMapMode mode, Error *error) {
    Ticket *ticket = ticket_new(error);
    wgpuBufferMapAsync(buffer, mode, 0, wgpuBufferGetSize(buffer),
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                   .callback = on_mapping,
                                                   .userdata1 = ticket});
    return ticket;
}

static void give_up(Device *device) {
    char why[128];
    snprintf(why, sizeof why, "it did not answer within %g seconds (LOCKSTEP_GPU_PATIENCE)",
             device->longest_wait);
    lose(device, (WGPUStringView){why, strlen(why)});
}

void ticket_wait(Ticket *ticket, Device *device, Error *error, const atomic_int *stop,
                 double deadline) {
    double start = clock_seconds();
    for (;;) {
        device_check(device, error);
        if (ticket->state == PENDING)
            device_attempt(device, poll, &(Poll){.handle = device->handle});
        if (ticket->state != PENDING)
            break;
        if (stop && atomic_load(stop))
            error_throw(error, (lk_status)atomic_load(stop), NOWHERE, "the run was stopped");
        if (deadline > 0 && clock_seconds() > deadline)
            error_throw(error, LK_ERROR_TIMEOUT, NOWHERE, "the GPU did not finish in time");
        double waited = clock_seconds() - start;
        if (waited > device->longest_wait)
            give_up(device);
        else if (waited < SPINNING_SECONDS && device->adapter.is_hardware)
            sched_yield();
        else
            usleep((useconds_t)(1e6 * fmin(waited / 64, LONGEST_NAP)) + 1);
    }
    device_check(device, error);
    if (ticket->state == FAILED) {
        lose(device, (WGPUStringView){"it failed to finish its work", WGPU_STRLEN});
        device_check(device, error);
    }
}

/* ---- Pipelines ---- */

void pipeline_release(Pipeline pipeline) {
    wgpuComputePipelineRelease(pipeline.handle);
    wgpuBindGroupLayoutRelease(pipeline.layout);
}

static Pipeline compile(Device *device, const Shader *shader) {
    int count = shader_bindings(shader) + 2;
    WGPUBindGroupLayoutEntry *entries = NEW_ARRAY(shader->arena, WGPUBindGroupLayoutEntry, count);
    for (int i = 0; i < count; i++)
        entries[i] = (WGPUBindGroupLayoutEntry){
            .binding = (uint32_t)i,
            .visibility = WGPUShaderStage_Compute,
            .buffer = {.type = i ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_Uniform,
                       .hasDynamicOffset = !i}};
    WGPUBindGroupLayoutEntry *entry = entries + 2;
    FOR_EACH (resource, shader->resources)
        for (int part = 0; part < resource->parts; part++, entry++)
            if (!resource->written)
                entry->buffer.type = WGPUBufferBindingType_ReadOnlyStorage;
    Pipeline pipeline = {.layout = wgpuDeviceCreateBindGroupLayout(
                             device->handle, &(WGPUBindGroupLayoutDescriptor){
                                                 .entryCount = (size_t)count, .entries = entries})};
    WGPUPipelineLayout layout = wgpuDeviceCreatePipelineLayout(
        device->handle, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1,
                                                        .bindGroupLayouts = &pipeline.layout});
    WGPUShaderSourceWGSL source = {{.sType = WGPUSType_ShaderSourceWGSL},
                                   {shader->source, WGPU_STRLEN}};
    WGPUShaderModule module = wgpuDeviceCreateShaderModule(
        device->handle, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    pipeline.handle = wgpuDeviceCreateComputePipeline(
        device->handle,
        &(WGPUComputePipelineDescriptor){
            .layout = layout, .compute = {.module = module, .entryPoint = {"main", WGPU_STRLEN}}});
    wgpuShaderModuleRelease(module);
    wgpuPipelineLayoutRelease(layout);
    return pipeline;
}

static Pipeline pipeline_hold(Pipeline pipeline) {
    wgpuComputePipelineAddRef(pipeline.handle);
    wgpuBindGroupLayoutAddRef(pipeline.layout);
    return pipeline;
}

/* Moves an entry to the front. The caller holds the lock. */
static void promote(Device *device, int at) {
    __typeof__(device->pipelines[0]) entry = device->pipelines[at];
    memmove(&device->pipelines[1], &device->pipelines[0], sizeof entry * (size_t)at);
    device->pipelines[0] = entry;
}

static Pipeline recall(Device *device, const char *source) {
    Pipeline pipeline = {0};
    pthread_mutex_lock(&device->lock);
    for (int i = 0; i < KEPT_PIPELINES && device->pipelines[i].source && !pipeline.handle; i++) {
        if (strcmp(device->pipelines[i].source, source) == 0) {
            pipeline = pipeline_hold(device->pipelines[i].pipeline);
            promote(device, i);
        }
    }
    pthread_mutex_unlock(&device->lock);
    return pipeline;
}

static void remember(Device *device, const char *source, Pipeline pipeline) {
    size_t bytes = strlen(source) + 1;
    char *copy = memory_new(bytes);
    if (!copy)
        return;
    pthread_mutex_lock(&device->lock);
    promote(device, KEPT_PIPELINES - 1);
    __typeof__(device->pipelines[0]) oldest = device->pipelines[0];
    device->pipelines[0].source = memcpy(copy, source, bytes);
    device->pipelines[0].pipeline = pipeline_hold(pipeline);
    pthread_mutex_unlock(&device->lock);
    if (oldest.source)
        pipeline_release(oldest.pipeline);
    memory_free(oldest.source);
}

Pipeline device_pipeline(Device *device, const Shader *shader, Error *error) {
    Pipeline pipeline = recall(device, shader->source);
    if (pipeline.handle)
        return pipeline;
    pipeline = compile(device, shader);
    if (failure.type || atomic_load(&device->is_lost)) {
        pipeline_release(pipeline);
        device_check(device, error);
    }
    remember(device, shader->source, pipeline);
    return pipeline;
}
