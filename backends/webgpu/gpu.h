/* An engine's hold on a GPU: the adapters that it found, and the device that it has open. */
#pragma once

#include "backends/webgpu/buffer.h"

Gpu *gpu_new(const lk_engine_options *options, Copier copier);
void gpu_free(Gpu *gpu);
const lk_engine_options *gpu_options(const Gpu *gpu);

AdapterList gpu_adapters(Gpu *gpu, Arena *arena);
int gpu_choose(Gpu *gpu, Adapter *chosen, Error *error);
/* A hold on the device, which is opened afresh if it was lost. */
Device *gpu_device(Gpu *gpu, Error *error);
