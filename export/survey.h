/* Finds the kernels that the graph's passes will want, by walking each plan on samples. */
#pragma once

#include "export/job.h"

/* Leaves them among the derived kernels of the level's copy of the program. */
void survey_plans(Export *job, int level);
