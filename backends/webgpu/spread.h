/* Chooses how a step's cells are spread over invocations, and how its collectors gather. */
#pragma once

#include "backends/webgpu/job.h"

/* Fills in the job's shape, fields and groups. `plainly`, each invocation has one cell at a time,
 * so that a fault names its cell. */
void spread_cells(Job *job, bool plainly);
