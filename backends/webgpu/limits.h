/* Holds shaders and dispatches to the adapter's limits. wgpu leaves some of them unchecked, and a
 * driver may hang on a shader that passes one. Buffers are checked in backends/webgpu/launcher.c.
 */
#pragma once

#include "backends/webgpu/device.h"

/* Null if the device can run the shader. Otherwise why not, to follow a subject such as a kernel's
 * name. */
const char *find_misfit(Arena *arena, const Device *device, const Shader *shader,
                        int uniform_bytes);
/* Throws if one dispatch cannot have this many workgroups. */
void check_dispatch(const Device *device, int64_t groups, Error *error);
/* The storage buffers that a shader may bind, besides the control block. */
int most_resources(const Device *device);
