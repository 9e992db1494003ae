/* Moves elements between the host and buffers, and keeps results on the device until asked. */
#pragma once

#include "backends/webgpu/encoder.h"

typedef struct Download {
    WGPUBuffer from;
    Type type;
    int64_t first, count; /* in elements */
    void *into;
} Download;

/* No unsubmitted command may name the buffer. */
void upload(Encoder *encoder, const Buffer *buffer, Type type, const void *elements, int64_t count);
/* Submits what is recorded, and waits for it. Small downloads all share that one command buffer. */
void download(Encoder *encoder, const Download *downloads, int count);

/* An array that becomes a user of the buffer. `view` has no data. */
OwnedArray *kept_on_device(Device *device, Buffer *buffer, lk_view view, Error *error);
/* Gives it memory for its elements, which the caller is to fill. */
void *kept_host_memory(OwnedArray *owned, Error *error);
/* Its buffer, if it has one on this device, or on any if `device` is null. */
Buffer *kept_buffer(const OwnedArray *owned, const Device *device);
