/* How the CPU ran a step, for the reports. */
#pragma once

#include "graph/graph.h"
#include "graph/partition.h"

typedef struct StepSchedule {
    int first, end; /* the steps that shared its tiles, or itself alone */
    double overlap; /* the cells that those computed, for each that they kept */
    int threads;
    bool is_rewritten;
    int boxes, owners;               /* see backends/cpu/sharing.h */
    const Destination *destinations; /* by slot; null if it emits to no array */
} StepSchedule;
