/* Has the GPU work out deferred scalars. See plan/deferred.h. */
#pragma once

#include "backends/webgpu/launcher.h"

/* Launches those that come before `end` and have not been launched, as a step of their own. */
void launch_entries(Launcher *launcher, int end);
