/* Survives a panic in wgpu.
 *
 * When the driver reports a lost device to a submit, a poll or the release of a device, wgpu-native
 * calls no callback. It panics, which ends the process unless some frame claims the unwinding. It
 * holds no lock by then, and so can be left with a jump. */
#pragma once

#include <stdbool.h>

/* Returns false if the call panicked. */
bool survive(void (*call)(void *context), void *context);
