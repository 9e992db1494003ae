/* Runs hand-written shaders as a careful WebGPU program would: everything is made beforehand, and a
 * run is one compute pass, one submit and a readback of one word. wgpu ends the process on a fault.
 */
#include <stdbool.h>
#include <string.h>

#include <wgpu.h>

enum { MOST_ADAPTERS = 64, MOST_BINDINGS = 8 };

typedef struct Dispatch {
    WGPUComputePipeline pipeline;
    WGPUBindGroup group;
    uint32_t workgroups[3];
} Dispatch;

static WGPUDevice device;
static WGPUQueue queue;
static WGPUBuffer word;

static void on_device(WGPURequestDeviceStatus status, WGPUDevice handle, WGPUStringView message,
                      void *first, void *second) {
    (void)message, (void)first, (void)second;
    device = status == WGPURequestDeviceStatus_Success ? handle : NULL;
}

static void on_mapping(WGPUMapAsyncStatus status, WGPUStringView message, void *done,
                       void *unused) {
    (void)status, (void)message, (void)unused;
    *(bool *)done = true;
}

static WGPUBuffer new_buffer(WGPUBufferUsage usage, size_t bytes) {
    return wgpuDeviceCreateBuffer(
        device, &(WGPUBufferDescriptor){.usage = usage | WGPUBufferUsage_CopyDst, .size = bytes});
}

/* `index` is as in `lockstep devices`. */
bool baseline_open(size_t index) {
    WGPUInstanceExtras extras = {{.sType = (WGPUSType)WGPUSType_InstanceExtras},
                                 .backends = WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels};
    WGPUInstance instance =
        wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, NULL);
    if (index >= count || count > MOST_ADAPTERS)
        return false;
    WGPUAdapter adapters[MOST_ADAPTERS];
    wgpuInstanceEnumerateAdapters(instance, NULL, adapters);
    WGPULimits limits = {0};
    wgpuAdapterGetLimits(adapters[index], &limits);
    WGPUFeatureName f64 = (WGPUFeatureName)WGPUNativeFeature_ShaderF64;
    WGPUDeviceDescriptor wanted = {.requiredFeatureCount =
                                       wgpuAdapterHasFeature(adapters[index], f64),
                                   .requiredFeatures = &f64,
                                   .requiredLimits = &limits};
    wgpuAdapterRequestDevice(adapters[index], &wanted,
                             (WGPURequestDeviceCallbackInfo){
                                 .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device});
    if (!device)
        return false;
    queue = wgpuDeviceGetQueue(device);
    word = new_buffer(WGPUBufferUsage_MapRead, sizeof(uint32_t));
    return true;
}

/* With null `data` it holds zeros. */
WGPUBuffer baseline_buffer(const void *data, size_t bytes) {
    WGPUBuffer buffer = new_buffer(WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc, bytes);
    if (data)
        wgpuQueueWriteBuffer(queue, buffer, 0, data, bytes);
    return buffer;
}

void baseline_free(WGPUBuffer buffer) {
    wgpuBufferDestroy(buffer);
    wgpuBufferRelease(buffer);
}

WGPUComputePipeline baseline_pipeline(const char *text) {
    WGPUShaderSourceWGSL source = {{.sType = WGPUSType_ShaderSourceWGSL}, {text, WGPU_STRLEN}};
    WGPUShaderModule module = wgpuDeviceCreateShaderModule(
        device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    return wgpuDeviceCreateComputePipeline(
        device, &(WGPUComputePipelineDescriptor){
                    .compute = {.module = module, .entryPoint = {"main", WGPU_STRLEN}}});
}

WGPUBindGroup baseline_group(WGPUComputePipeline pipeline, const WGPUBuffer *buffers,
                             size_t count) {
    WGPUBindGroupEntry entries[MOST_BINDINGS];
    for (uint32_t i = 0; i < count; i++)
        entries[i] =
            (WGPUBindGroupEntry){.binding = i, .buffer = buffers[i], .size = WGPU_WHOLE_SIZE};
    return wgpuDeviceCreateBindGroup(
        device,
        &(WGPUBindGroupDescriptor){.layout = wgpuComputePipelineGetBindGroupLayout(pipeline, 0),
                                   .entryCount = count,
                                   .entries = entries});
}

static void submit_and_read(WGPUCommandEncoder encoder, WGPUBuffer from, WGPUBuffer staging,
                            void *into, size_t bytes) {
    wgpuCommandEncoderCopyBufferToBuffer(encoder, from, 0, staging, 0, bytes);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuQueueSubmit(queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
    bool done = false;
    wgpuBufferMapAsync(staging, WGPUMapMode_Read, 0, bytes,
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                   .callback = on_mapping,
                                                   .userdata1 = &done});
    while (!done)
        wgpuDevicePoll(device, false, NULL);
    memcpy(into, wgpuBufferGetConstMappedRange(staging, 0, bytes), bytes);
    wgpuBufferUnmap(staging);
}

/* Returns the first element of `result`. */
float baseline_run(const Dispatch *dispatches, size_t count, WGPUBuffer result) {
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
    WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
    for (const Dispatch *next = dispatches; next < dispatches + count; next++) {
        if (next == dispatches || next->pipeline != next[-1].pipeline)
            wgpuComputePassEncoderSetPipeline(pass, next->pipeline);
        wgpuComputePassEncoderSetBindGroup(pass, 0, next->group, 0, NULL);
        wgpuComputePassEncoderDispatchWorkgroups(pass, next->workgroups[0], next->workgroups[1],
                                                 next->workgroups[2]);
    }
    wgpuComputePassEncoderEnd(pass);
    wgpuComputePassEncoderRelease(pass);
    float first = 0;
    submit_and_read(encoder, result, word, &first, sizeof first);
    return first;
}

void baseline_read(WGPUBuffer buffer, void *into, size_t bytes) {
    WGPUBuffer staging = new_buffer(WGPUBufferUsage_MapRead, bytes);
    submit_and_read(wgpuDeviceCreateCommandEncoder(device, NULL), buffer, staging, into, bytes);
    baseline_free(staging);
}
