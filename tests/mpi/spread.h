/* Runs a plan on all ranks, and puts together on each what came of it. */
#pragma once

#include "lockstep_mpi.h"
#include "tests/support/outcome.h"

typedef struct Spreading {
    const char *name;
    lk_run_options run;
    lk_mpi_options mpi;
    bool is_uneven; /* and each argument is split in another way */
    Fence fence;    /* round each share */
    bool twice;
    int suspensions; /* it is saved and resumed this many times, if it lasts so long */
} Spreading;

/* Collective. Every array argument is given in shares, unless it is small. */
Outcome spread_outcome(Arena *arena, lk_plan *plan, const NamedViews *arguments,
                       const Spreading *spreading);
