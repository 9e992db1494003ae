/* Moves bytes between the host and buffers. A large transfer goes in pieces, and the engine's
 * threads copy one piece while others cross the bus. */
#pragma once

#include "backends/webgpu/encoder.h"

typedef struct Download {
    const Buffer *from;
    int64_t offset, bytes;
    void *into;
} Download;

static inline Download download_of(const Buffer *from, Type type, int64_t first, int64_t count,
                                   void *into) {
    return (Download){from, first * type_size(type), count * type_size(type), into};
}

/* No unsubmitted command may name the buffer. */
void upload(Encoder *encoder, const Buffer *buffer, const void *data, int64_t bytes);
/* Submits what is recorded, and waits for it. Small downloads all share that one command buffer. */
void download(Encoder *encoder, const Download *downloads, int count);
