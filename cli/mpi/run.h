/* `lockstep-mpi run`. */
#pragma once

#include "cli/options.h"

/* Collective. Returns false after a fault, which every rank then has. */
bool command_run_on_ranks(const Options *options);
