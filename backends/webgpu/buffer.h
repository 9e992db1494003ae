/* Storage buffers, which are made once and then passed from use to use.
 *
 * One that nobody uses is idle in a run's stock, where commands that are not yet submitted may
 * still name it, or else spare on the device, for any run. */
#pragma once

#include "backends/webgpu/device.h"

enum { MOST_PARTS = 32 };

/* One that is too large for a binding has parts, whose size is a power of two but for the last. */
typedef struct Buffer {
    WGPUBuffer handles[MOST_PARTS];
    int parts;
    int64_t part_bytes;
    uint64_t id; /* never used again, unlike its address */
    int64_t bytes;
    atomic_int users;
    struct Buffer *next;
} Buffer;

/* The buffers of one execution. */
typedef struct Stock {
    Device *device;
    Error *error;
    int64_t limit; /* of `bytes`, or 0 */
    Buffer *idle;
    int64_t bytes, idle_bytes, peak_bytes; /* the first includes the second */
} Stock;

/* A buffer with one user and any contents. With `unnamed`, no unsubmitted command names it, so the
 * queue may write to it. `name` is for messages. */
Buffer *stock_take(Stock *stock, int64_t bytes, bool unnamed, const char *name, Place place);
/* Adds a user to one that has some. */
Buffer *buffer_share(Buffer *buffer);
void stock_release(Stock *stock, Buffer *buffer); /* which may be null */
/* Whether so much is idle that it should be given up. */
bool stock_is_bloated(const Stock *stock);
/* Makes the idle buffers spare. No unsubmitted command may name them. */
void stock_give_up(Stock *stock);

/* The size of the parts of any buffer that has several, as a power of two. */
int part_bits(const Device *device);
/* For the user of a buffer that has left its execution. */
void buffer_release(Device *device, Buffer *buffer);
/* Lets go of a device, and if nobody else holds it, closes it and frees its spare buffers. */
void device_release(Device *device);
