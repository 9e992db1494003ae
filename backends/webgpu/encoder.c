#include "backends/webgpu/encoder.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { UNIFORM_BYTES = 2 << 20, UNIFORM_RESERVE = 256 << 10, BIND_GROUP_WAYS = 4 };
static const double COMMAND_BUFFER_SECONDS = 8e-3, FIRST_COMMAND_BUFFER_SECONDS = 2e-4;

/* ---- Bind groups ---- */

static Buffer *bound_buffer(const Dispatch *dispatch, int i) {
    return i ? dispatch->buffers[dispatch->program->shader->resources.items[i - 1].tag]
             : dispatch->control;
}

static void forget_bind_group(BindGroup *group) {
    if (group->handle)
        wgpuBindGroupRelease(group->handle);
    memory_free(group->ids);
    *group = (BindGroup){0};
}

static void make_bind_group(Encoder *encoder, BindGroup *group, const Dispatch *dispatch,
                            int count) {
    forget_bind_group(group);
    group->ids = error_need(encoder->error, memory_new(sizeof(uint64_t) * (size_t)count));
    size_t bindings = (size_t)shader_bindings(dispatch->program->shader) + 2;
    WGPUBindGroupEntry *entries =
        error_need(encoder->error, memory_new(sizeof *entries * bindings));
    uint32_t next = 1;
    entries[0] = (WGPUBindGroupEntry){.buffer = encoder->uniforms,
                                      .size = (uint64_t)dispatch->program->uniform_bytes};
    for (int i = 0; i < count; i++) {
        const Buffer *buffer = bound_buffer(dispatch, i);
        group->ids[i] = buffer->id;
        for (int part = 0; part < buffer->parts; part++, next++)
            entries[next] = (WGPUBindGroupEntry){
                .binding = next, .buffer = buffer->handles[part], .size = WGPU_WHOLE_SIZE};
    }
    group->handle = wgpuDeviceCreateBindGroup(
        encoder->device->handle,
        &(WGPUBindGroupDescriptor){.layout = dispatch->program->pipeline.layout,
                                   .entryCount = bindings,
                                   .entries = entries});
    memory_free(entries);
    device_check(encoder->device, encoder->error);
    group->program = dispatch->program;
}

static WGPUBindGroup bind_group_for(Encoder *encoder, const Dispatch *dispatch) {
    int count = dispatch->program->shader->resources.count + 1;
    uint64_t hash = (uintptr_t)dispatch->program;
    for (int i = 0; i < count; i++)
        hash = (hash + bound_buffer(dispatch, i)->id) * UINT64_C(0x9E3779B97F4A7C15);
    BindGroup *set = &encoder->bind_groups[(hash >> 40) % (KEPT_BIND_GROUPS - BIND_GROUP_WAYS)];
    BindGroup *victim = &set[encoder->dispatches % BIND_GROUP_WAYS];
    for (BindGroup *group = set; group < set + BIND_GROUP_WAYS; group++) {
        bool same = group->program == dispatch->program;
        for (int i = 0; same && i < count; i++)
            same = group->ids[i] == bound_buffer(dispatch, i)->id;
        if (same)
            return group->handle;
        victim = group->program ? victim : group;
    }
    make_bind_group(encoder, victim, dispatch, count);
    return victim->handle;
}

/* ---- Recording ---- */

static void end_pass(Encoder *encoder) {
    if (!encoder->pass)
        return;
    wgpuComputePassEncoderEnd(encoder->pass);
    wgpuComputePassEncoderRelease(encoder->pass);
    encoder->pass = NULL;
}

WGPUCommandEncoder encoder_commands(Encoder *encoder) {
    end_pass(encoder);
    if (!encoder->commands)
        encoder->commands = wgpuDeviceCreateCommandEncoder(encoder->device->handle, NULL);
    return encoder->commands;
}

static void begin_pass(Encoder *encoder) {
    WGPUComputePassTimestampWrites queries = {0};
    if (encoder->timestamps)
        queries = encoder->timestamps(encoder->timestamps_context);
    encoder->pass = wgpuCommandEncoderBeginComputePass(
        encoder_commands(encoder),
        &(WGPUComputePassDescriptor){.timestampWrites = queries.querySet ? &queries : NULL});
    encoder->program = NULL;
    encoder->passes++;
}

static void prepare(Encoder *encoder) {
    if (!encoder->bind_groups)
        encoder->bind_groups =
            error_need(encoder->error, memory_new(sizeof(BindGroup) * KEPT_BIND_GROUPS));
    if (!encoder->uniform_bytes)
        encoder->uniform_bytes = error_need(encoder->error, memory_new(UNIFORM_BYTES));
    encoder->uniforms = wgpuDeviceCreateBuffer(
        encoder->device->handle,
        &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst,
                                .size = UNIFORM_BYTES});
    if (device_has_failure()) {
        wgpuBufferRelease(encoder->uniforms);
        encoder->uniforms = NULL;
        device_check_allocation(encoder->device, encoder->error, UNIFORM_BYTES,
                                "kernels' arguments", NOWHERE);
    }
}

void encoder_dispatch(Encoder *encoder, const Dispatch *dispatch) {
    const Program *program = dispatch->program;
    size_t bytes = (size_t)round_up(program->uniform_bytes,
                                    encoder->device->limits.minUniformBufferOffsetAlignment);
    if (!encoder->uniforms)
        prepare(encoder);
    if (encoder->uniforms_used + bytes > UNIFORM_BYTES)
        encoder_submit(encoder);
    WGPUBindGroup bind_group = bind_group_for(encoder, dispatch);
    uint32_t offset = (uint32_t)encoder->uniforms_used;
    char *uniform = encoder->uniform_bytes + offset;
    if (offset < encoder->uniforms_sent &&
        memcmp(uniform, dispatch->uniform, (size_t)program->uniform_bytes) != 0)
        encoder->uniforms_sent = offset;
    memcpy(uniform, dispatch->uniform, (size_t)program->uniform_bytes);
    encoder->uniforms_used += bytes;

    if (!encoder->pass)
        begin_pass(encoder);
    if (encoder->program != program)
        wgpuComputePassEncoderSetPipeline(encoder->pass, program->pipeline.handle);
    encoder->program = program;
    wgpuComputePassEncoderSetBindGroup(encoder->pass, 0, bind_group, 1, &offset);
    wgpuComputePassEncoderDispatchWorkgroups(
        encoder->pass, (uint32_t)least(dispatch->groups, GROUPS_IN_ROW),
        (uint32_t)ceiling_divide(dispatch->groups, GROUPS_IN_ROW), 1);
    encoder->seconds += dispatch->seconds;
    encoder->dispatches++;
}

/* ---- Submitting ---- */

bool encoder_is_full(const Encoder *encoder) {
    double enough = encoder->device->adapter.is_hardware
                        ? fmin(FIRST_COMMAND_BUFFER_SECONDS + encoder->queued_seconds / 4,
                               COMMAND_BUFFER_SECONDS)
                        : COMMAND_BUFFER_SECONDS;
    return encoder->seconds > enough || encoder->uniforms_used > UNIFORM_BYTES - UNIFORM_RESERVE;
}

bool encoder_is_wanted(const Encoder *encoder) {
    return encoder_is_full(encoder) ||
           (encoder->device->adapter.is_hardware && encoder->seconds > encoder->queued_seconds / 8);
}

static void forget_commands(Encoder *encoder) {
    end_pass(encoder);
    if (encoder->commands)
        wgpuCommandEncoderRelease(encoder->commands);
    encoder->commands = NULL;
    encoder->uniforms_used = 0;
    encoder->seconds = 0;
}

typedef struct Submission {
    WGPUQueue queue;
    WGPUCommandBuffer commands;
} Submission;

static void submit(void *context) {
    const Submission *submission = context;
    wgpuQueueSubmit(submission->queue, 1, &submission->commands);
}

void encoder_submit(Encoder *encoder) {
    Device *device = encoder->device;
    Ticket **oldest = &encoder->in_flight[encoder->submits % encoder->most_in_flight];
    if (*oldest)
        ticket_wait(*oldest, device, encoder->error, encoder->stop, encoder->deadline);
    ticket_release(*oldest);
    *oldest = NULL;
    if (encoder->stop && atomic_load(encoder->stop))
        error_throw(encoder->error, (lk_status)atomic_load(encoder->stop), NOWHERE,
                    "the run was stopped");

    /* The queue does this write after earlier command buffers, and before the next. */
    size_t sent = encoder->uniforms_sent, used = encoder->uniforms_used;
    if (sent < used)
        wgpuQueueWriteBuffer(device->queue, encoder->uniforms, sent, encoder->uniform_bytes + sent,
                             used - sent);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder_commands(encoder), NULL);
    encoder->queued_seconds += encoder->seconds;
    forget_commands(encoder);
    if (!device_has_failure())
        device_attempt(device, submit, &(Submission){device->queue, commands});
    wgpuCommandBufferRelease(commands);
    device_check(device, encoder->error);
    if (sent < used)
        encoder->uniforms_sent = used;
    *oldest = ticket_for_work(device, encoder->error);
    encoder->submits++;
}

/* Its stages may yet be mapped, and then could not be copied into. */
void encoder_forget_transfer(Encoder *encoder) {
    staging_free(encoder->staging);
    encoder->staging = NULL;
}

void encoder_abandon(Encoder *encoder) {
    forget_commands(encoder);
    encoder->timestamps = NULL;
    for (int i = 0; i < MOST_IN_FLIGHT; i++) {
        ticket_release(encoder->in_flight[i]);
        encoder->in_flight[i] = NULL;
    }
    encoder_forget_transfer(encoder);
    device_forget_failure();
}

void encoder_free(Encoder *encoder) {
    encoder_abandon(encoder);
    for (int i = 0; encoder->bind_groups && i < KEPT_BIND_GROUPS; i++)
        forget_bind_group(&encoder->bind_groups[i]);
    handle_free(encoder->uniforms);
    memory_free(encoder->bind_groups);
    memory_free(encoder->uniform_bytes);
}
