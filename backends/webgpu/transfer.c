#include "backends/webgpu/transfer.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

/* A larger transfer goes in pieces, so that it needs no second copy of the array. */
enum { PIECE_BYTES = 16 << 20, SMALLEST_STAGING = 128 << 10 };

void upload(Encoder *encoder, const Buffer *buffer, Type type, const void *elements,
            int64_t count) {
    int64_t size = wgsl_element_size(type);
    for (int64_t first = 0; first < count; first += PIECE_BYTES / size) {
        if (first)
            encoder_submit(encoder);
        int64_t piece = least(count - first, PIECE_BYTES / size);
        const uint8_t *from = (const uint8_t *)elements + first * type_size(type);
        uint32_t *words = NULL;
        if (type_size(type) == 1) {
            words = error_need(encoder->error, memory_new((size_t)(piece * size)));
            for (int64_t i = 0; i < piece; i++)
                words[i] = type == LK_BOOL ? from[i] != 0 : from[i];
        }
        wgpuQueueWriteBuffer(encoder->device->queue, buffer->handle, (uint64_t)(first * size),
                             words ? (const void *)words : from, (size_t)(piece * size));
        memory_free(words);
        device_check_allocation(encoder->device, encoder->error, piece * size, "an upload",
                                NOWHERE);
    }
}

/* ---- Downloads ---- */

static int64_t staged_bytes(const Download *download) {
    return round_up(download->count * wgsl_element_size(download->type), 8);
}

static void reserve_staging(Encoder *encoder, int64_t bytes) {
    if (encoder->staging && (int64_t)wgpuBufferGetSize(encoder->staging) >= bytes)
        return;
    buffer_handle_free(encoder->staging);
    bytes = clamped(2 * bytes, SMALLEST_STAGING, PIECE_BYTES);
    encoder->staging = wgpuDeviceCreateBuffer(
        encoder->device->handle,
        &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                                .size = (uint64_t)bytes});
    if (device_has_failure()) {
        wgpuBufferRelease(encoder->staging);
        encoder->staging = NULL;
        device_check_allocation(encoder->device, encoder->error, bytes, "a download", NOWHERE);
    }
}

static void unpack(const Download *piece, const void *staged) {
    if (type_size(piece->type) > 1)
        memcpy(piece->into, staged, (size_t)(piece->count * type_size(piece->type)));
    else
        for (int64_t i = 0; i < piece->count; i++)
            ((uint8_t *)piece->into)[i] = (uint8_t)((const uint32_t *)staged)[i];
}

typedef struct Mapped {
    WGPUBuffer buffer;
    size_t bytes;
    const char *data;
} Mapped;

static void look_up(void *context) {
    Mapped *mapped = context;
    mapped->data = wgpuBufferGetConstMappedRange(mapped->buffer, 0, mapped->bytes);
}

/* The pieces fit in the staging buffer together. */
static void download_pieces(Encoder *encoder, const Download *pieces, int count, int64_t bytes) {
    reserve_staging(encoder, bytes);
    int64_t at = 0;
    for (int i = 0; i < count; at += staged_bytes(&pieces[i++])) {
        int64_t size = wgsl_element_size(pieces[i].type);
        wgpuCommandEncoderCopyBufferToBuffer(encoder_commands(encoder), pieces[i].from,
                                             (uint64_t)(pieces[i].first * size), encoder->staging,
                                             (uint64_t)at, (uint64_t)(pieces[i].count * size));
    }
    encoder_submit(encoder);
    encoder->mapping = ticket_for_mapping(encoder->staging, (size_t)bytes, encoder->error);
    ticket_wait(encoder->mapping, encoder->device, encoder->error, encoder->stop,
                encoder->deadline);
    Mapped mapped = {encoder->staging, (size_t)bytes, NULL};
    device_attempt(encoder->device, look_up, &mapped);
    device_check(encoder->device, encoder->error);
    const char *staged = mapped.data;
    for (int i = 0; i < count; staged += staged_bytes(&pieces[i++]))
        unpack(&pieces[i], staged);
    wgpuBufferUnmap(encoder->staging);
    ticket_release(encoder->mapping);
    encoder->mapping = NULL;
}

void download(Encoder *encoder, const Download *downloads, int count) {
    enum { MOST_PIECES = MOST_READBACKS + 64 };
    Download pieces[MOST_PIECES];
    int held = 0;
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        for (Download rest = downloads[i]; rest.count;) {
            Download *piece = &pieces[held++];
            *piece = rest;
            piece->count = least(rest.count, (PIECE_BYTES - bytes) / wgsl_element_size(rest.type));
            bytes += staged_bytes(piece);
            rest.first += piece->count;
            rest.count -= piece->count;
            rest.into = (char *)rest.into + piece->count * type_size(rest.type);
            if (bytes == PIECE_BYTES || held == MOST_PIECES) {
                download_pieces(encoder, pieces, held, bytes);
                bytes = held = 0;
            }
        }
    }
    if (held)
        download_pieces(encoder, pieces, held, bytes);
}

/* ---- Arrays that stay on the device ---- */

typedef struct Resident {
    OwnedArray owned;
    Device *device;
    Buffer *buffer;
    pthread_mutex_t lock; /* for fetching */
} Resident;

typedef struct Fetch {
    Resident *resident;
    Encoder encoder;
    void *elements;
} Fetch;

static void fetch_elements(void *context) {
    Fetch *fetch = context;
    const lk_view *view = &fetch->resident->owned.view;
    fetch->elements = error_need(fetch->encoder.error, memory_new((size_t)view_bytes(view)));
    Download all = {fetch->resident->buffer->handle, view->type, 0,
                    shape_elements(view->shape, view->rank), fetch->elements};
    device_check(fetch->encoder.device, fetch->encoder.error);
    download(&fetch->encoder, &all, 1);
}

static lk_status fetch(OwnedArray *owned, Error *error) {
    Resident *resident = (Resident *)owned;
    lk_status status = LK_OK;
    pthread_mutex_lock(&resident->lock);
    if (!owned->view.data) {
        Fetch job = {resident, .encoder = {resident->device, error, .most_in_flight = 1}};
        status = error_try(error, fetch_elements, &job);
        encoder_free(&job.encoder);
        if (status)
            memory_free(job.elements);
        else
            owned->view.data = job.elements;
    }
    pthread_mutex_unlock(&resident->lock);
    return status;
}

static void destroy(OwnedArray *owned) {
    Resident *resident = (Resident *)owned;
    buffer_release(resident->device, resident->buffer);
    device_release(resident->device);
    pthread_mutex_destroy(&resident->lock);
    memory_free(owned->view.data);
    memory_free(resident);
}

OwnedArray *kept_on_device(Device *device, Buffer *buffer, lk_view view, Error *error) {
    Resident *resident = error_need(error, memory_new(sizeof *resident));
    *resident =
        (Resident){{1, view, fetch, .destroy = destroy}, device_hold(device), .buffer = buffer};
    pthread_mutex_init(&resident->lock, NULL);
    atomic_fetch_add(&buffer->users, 1);
    return &resident->owned;
}

void *kept_host_memory(OwnedArray *owned, Error *error) {
    return owned->view.data = error_need(error, memory_new((size_t)view_bytes(&owned->view)));
}

Buffer *kept_buffer(const OwnedArray *owned, const Device *device) {
    const Resident *resident = (const Resident *)owned;
    return owned->destroy == destroy && (!device || resident->device == device) ? resident->buffer
                                                                                : NULL;
}
