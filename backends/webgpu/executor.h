/* The backend that runs a plan's steps on a GPU: the `fused-encoder` executor. */
#pragma once

#include "backends/webgpu/bridge.h"

Backend *executor_new(Gpu *gpu, Backend *used, const lk_run_options *options, Error *error,
                      const atomic_int *stop);
void executor_time_steps(Backend *backend, StepTimed *timed, void *context);
