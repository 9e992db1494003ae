/* Has the GPU work out entries of the tape. See plan/tape.h. */
#pragma once

#include "webgpu/launcher.h"

/* Launches those that come before `end` and have not been launched, as a step of their own. */
void launch_entries(Launcher *launcher, int end);
/* The same for a STEP_GUESS, which then stops later steps if it is wrong. */
void launch_guess(Launcher *launcher, const Step *step);
