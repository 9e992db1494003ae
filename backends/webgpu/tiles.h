/* Decides whether the steps at hand repay tiles, and of which kind, and launches them. */
#pragma once

#include "backends/webgpu/launcher.h"

/* Launches as one dispatch some steps of a group, from `first` and before `end`. Returns how
 * many, which is none if they make no chain or tiles would not pay. */
int launch_tiles(Launcher *launcher, Graph *graph, int first, int end);
