/* The NAME=VALUE words of the command line, of which each rank reads its own part. */
#pragma once

#include "cli/job.h"
#include "lockstep_mpi.h"

/* Collective. Sets the arguments of the job's run, and keeps their memory in the job. */
bool reading_set_inputs(Job *job, lk_mpi *mpi);
