#include "backends/webgpu/buffer.h"

#include <inttypes.h>
#include <stdio.h>

#include "backends/webgpu/staging.h"
#include "base/memory.h"
#include "base/numbers.h"

enum { SMALLEST = 256, SIZES_IN_OCTAVE = 8, ALWAYS_SPARED = 256 << 20 };

int part_bits(const Device *device) {
    return 63 - __builtin_clzll((uint64_t)device->adapter.largest_array);
}

/* Rounds up by an eighth at most, so that arrays of changing sizes find buffers to reuse. */
static int64_t size_class(const Device *device, int64_t bytes) {
    int64_t octave = INT64_C(1) << (63 - __builtin_clzll((uint64_t)bytes | 1));
    int64_t largest = round_down(device->adapter.largest_array, SMALLEST);
    if (bytes > largest)
        return round_up(bytes, SMALLEST);
    return least(round_up(most(bytes, 1), most(octave / SIZES_IN_OCTAVE, SMALLEST)), largest);
}

static Buffer *unlink_sized(Buffer **list, int64_t bytes) {
    while (*list && (*list)->bytes != bytes)
        list = &(*list)->next;
    Buffer *found = *list;
    if (found)
        *list = found->next;
    return found;
}

static void free_parts(Buffer *buffer) {
    while (buffer->parts)
        handle_free(buffer->handles[--buffer->parts]);
}

/* Frees the spare buffers that come after the latest `kept` bytes. */
static void trim(Device *device, int64_t kept) {
    pthread_mutex_lock(&device->lock);
    Buffer **list = &device->spare;
    for (; *list && (*list)->bytes <= kept; list = &(*list)->next)
        kept -= (*list)->bytes;
    Buffer *rest = *list;
    *list = NULL;
    pthread_mutex_unlock(&device->lock);
    for (Buffer *next = NULL; rest; rest = next) {
        next = rest->next;
        free_parts(rest);
        memory_free(rest);
    }
}

static void make_spare(Device *device, Buffer *buffer) {
    pthread_mutex_lock(&device->lock);
    buffer->next = device->spare;
    device->spare = buffer;
    pthread_mutex_unlock(&device->lock);
}

static bool create_parts(const Device *device, Buffer *buffer) {
    for (int64_t left = buffer->bytes; left > 0; left -= buffer->part_bytes) {
        WGPUBuffer handle = wgpuDeviceCreateBuffer(
            device->handle,
            &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc |
                                             WGPUBufferUsage_CopyDst,
                                    .size = (uint64_t)least(left, buffer->part_bytes)});
        if (device_has_failure()) {
            wgpuBufferRelease(handle);
            free_parts(buffer);
            return false;
        }
        buffer->handles[buffer->parts++] = handle;
    }
    return true;
}

static Buffer *create(Stock *stock, int64_t bytes, const char *name, Place place) {
    static _Atomic uint64_t made;
    Device *device = stock->device;
    device_check(device, stock->error);
    Buffer *buffer = error_need(stock->error, memory_new(sizeof *buffer));
    bool is_split = bytes > device->adapter.largest_array;
    *buffer = (Buffer){.part_bytes = is_split ? INT64_C(1) << part_bits(device) : bytes,
                       .id = ++made,
                       .bytes = bytes};
    for (int attempt = 0; attempt < 2; attempt++) {
        if (create_parts(device, buffer))
            return buffer;
        if (attempt == 0)
            device_forget_failure();
        trim(device, 0);
    }
    memory_free(buffer);
    char what[256];
    snprintf(what, sizeof what, "'%s'", name);
    device_check_allocation(device, stock->error, bytes, what, place);
    return NULL;
}

static void count_in(Stock *stock, int64_t bytes) {
    stock->bytes += bytes;
    stock->peak_bytes = most(stock->peak_bytes, stock->bytes);
}

Buffer *stock_take(Stock *stock, int64_t bytes, bool unnamed, const char *name, Place place) {
    Device *device = stock->device;
    bytes = size_class(device, bytes);
    Buffer *buffer = unnamed ? NULL : unlink_sized(&stock->idle, bytes);
    if (buffer) {
        stock->idle_bytes -= bytes;
    } else {
        int64_t needed = stock->bytes - stock->idle_bytes + bytes;
        if (stock->limit && needed > stock->limit)
            error_throw(stock->error, LK_ERROR_MEMORY, place,
                        "out of memory: with %" PRId64 " bytes for '%s', the run needs %" PRId64
                        " on the GPU, and the engine's limit is %" PRId64,
                        bytes, name, needed, stock->limit);
        pthread_mutex_lock(&device->lock);
        buffer = unlink_sized(&device->spare, bytes);
        pthread_mutex_unlock(&device->lock);
        buffer = buffer ? buffer : create(stock, bytes, name, place);
        count_in(stock, bytes);
    }
    buffer->users = 1;
    return buffer;
}

Buffer *buffer_share(Buffer *buffer) {
    buffer->users++;
    return buffer;
}

void stock_release(Stock *stock, Buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->users, 1) > 1)
        return;
    buffer->next = stock->idle;
    stock->idle = buffer;
    stock->idle_bytes += buffer->bytes;
}

bool stock_is_bloated(const Stock *stock) {
    return stock->idle_bytes > most(4 * (stock->bytes - stock->idle_bytes), ALWAYS_SPARED);
}

void stock_give_up(Stock *stock) {
    while (stock->idle) {
        Buffer *buffer = stock->idle;
        stock->idle = buffer->next;
        make_spare(stock->device, buffer);
    }
    stock->bytes -= stock->idle_bytes;
    stock->idle_bytes = 0;

    /* It falls slowly, so that a small run between two large ones does not free their buffers. */
    Device *device = stock->device;
    pthread_mutex_lock(&device->lock);
    int64_t spared = device->spared_bytes =
        most(2 * stock->peak_bytes, device->spared_bytes - device->spared_bytes / 16);
    pthread_mutex_unlock(&device->lock);
    trim(device, spared + ALWAYS_SPARED);
}

void buffer_release(Device *device, Buffer *buffer) {
    if (atomic_fetch_sub(&buffer->users, 1) == 1)
        make_spare(device, buffer);
}

void device_release(Device *device) {
    if (!device || !device_let_go(device))
        return;
    trim(device, 0);
    staging_free(device->stagings);
    device_close(device);
}
