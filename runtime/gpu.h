/* The library's side of the WebGPU bridge: choosing whether to use it, and listing its GPUs. */
#pragma once

#include "backends/webgpu/bridge.h"
#include "runtime/run.h"

/* Each of these throws to the run's error if there is no bridge. */

/* The run's WebGPU backend, which is made when first needed. It also refuses strict math. */
Backend *gpu_backend(lk_run *run);
/* See Bridge.time_steps. */
void gpu_time_steps(lk_run *run, StepTimed *timed, void *context);
void gpu_list(lk_run *run, Text *text, const Function *kernel);

/* For `auto`: returns if a GPU would repay its transfers, or else throws the reason. */
void gpu_require_gain(lk_run *run);
