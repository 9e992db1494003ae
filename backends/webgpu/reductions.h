/* Spreads of a step in which many invocations work on one reduction. Each fills in the job as
 * spread_cells() does, or else returns false. */
#pragma once

#include "backends/webgpu/job.h"

/* For a kernel whose array collectors each reduce the same axes of its domain. */
bool spread_for_folds(Job *job, bool plainly);
/* For one whose cells each have a loop that reduces, where those are long, few or uneven. */
bool spread_in_teams(Job *job);
