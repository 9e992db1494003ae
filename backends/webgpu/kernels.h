/* Launches one step of a kernel, with all that its collectors need before and after. */
#pragma once

#include "backends/webgpu/launcher.h"

/* `index` is the step's place in its batch. */
void launch_kernel(Launcher *launcher, const Step *step, int index);
/* Does the same and waits. If the kernel has a fault, it throws the interpreter's error. */
void launch_suspect_kernel(Launcher *launcher, const Step *step);
