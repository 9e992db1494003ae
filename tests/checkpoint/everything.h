/* Runs of everything.lk, with the arguments that the kept samples were saved with. */
#pragma once

#include "lockstep.h"

/* In strict math, which gives the same bits in every release. Null on failure. */
lk_program *everything_compile(lk_engine *engine);
lk_status everything_run(lk_program *program, lk_run_options options, lk_run **run);
