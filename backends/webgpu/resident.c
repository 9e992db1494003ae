#include "backends/webgpu/resident.h"

#include "backends/webgpu/transfer.h"
#include "base/memory.h"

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
    fetch->elements =
        device_take_host_memory(fetch->resident->device, view_bytes(view), fetch->encoder.error);
    Download all = {fetch->resident->buffer, 0, view_bytes(view), fetch->elements};
    device_check(fetch->encoder.device, fetch->encoder.error);
    download(&fetch->encoder, &all, 1);
}

static lk_status fetch(OwnedArray *owned, Error *error) {
    Resident *resident = (Resident *)owned;
    lk_status status = LK_OK;
    pthread_mutex_lock(&resident->lock);
    if (!owned->view.data) {
        Fetch job = {resident, .encoder = {resident->device, error,
                                           .most_in_flight = device_in_flight(resident->device)}};
        status = error_try(error, fetch_elements, &job);
        encoder_free(&job.encoder);
        if (status)
            device_return_host_memory(resident->device, job.elements, view_bytes(&owned->view));
        else
            owned->view.data = job.elements;
    }
    pthread_mutex_unlock(&resident->lock);
    return status;
}

static void destroy(OwnedArray *owned) {
    Resident *resident = (Resident *)owned;
    buffer_release(resident->device, resident->buffer);
    device_return_host_memory(resident->device, owned->view.data, view_bytes(&owned->view));
    device_release(resident->device);
    pthread_mutex_destroy(&resident->lock);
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
    return owned->view.data = device_take_host_memory(((Resident *)owned)->device,
                                                      view_bytes(&owned->view), error);
}

Buffer *kept_buffer(const OwnedArray *owned, const Device *device) {
    const Resident *resident = (const Resident *)owned;
    return owned->destroy == destroy && (!device || resident->device == device) ? resident->buffer
                                                                                : NULL;
}
