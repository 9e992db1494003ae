/* Launches one step of a kernel, with all that its collectors need before and after. */
#pragma once

#include "backends/webgpu/launcher.h"
#include "backends/webgpu/wgsl/variation.h"

/* `index` is the step's place in its batch. */
void launch_kernel(Launcher *launcher, const Step *step, int index);
/* Does the same and waits. If the kernel has a fault, it throws the interpreter's error. */
void launch_suspect_kernel(Launcher *launcher, const Step *step);

const Survey *launcher_survey(Launcher *launcher, const Function *kernel);
/* The scalar parameters that a kernel's shader can take from the deferred scalars. */
uint64_t late_parameters(Launcher *launcher, const Function *kernel);
