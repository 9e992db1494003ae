/* Loads the WebGPU bridge. */
#pragma once

#include "backends/webgpu/bridge.h"

/* Throws if it cannot. */
const Bridge *load_bridge(Error *error);

/* These load nothing, and take null. */
bool gpu_holds(const OwnedArray *owned);
void gpu_close(Gpu *gpu);
