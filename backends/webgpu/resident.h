/* Results that stay on the device until the host asks for their elements. */
#pragma once

#include "backends/webgpu/buffer.h"

/* An array that becomes a user of the buffer. `view` has no data. */
OwnedArray *kept_on_device(Device *device, Buffer *buffer, lk_view view, Error *error);
/* Gives it memory for its elements, which the caller is to fill. */
void *kept_host_memory(OwnedArray *owned, Error *error);
/* Its buffer, if it has one on this device, or on any if `device` is null. */
Buffer *kept_buffer(const OwnedArray *owned, const Device *device);
