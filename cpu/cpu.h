/* The CPU backend: compiled kernels, on the engine's threads. */
#pragma once

#include "cpu/machine.h"
#include "plan/backend.h"

/* Null when memory runs out. */
Backend *cpu_new(Machine *machine, const lk_run_options *options, Error *error, StopFlag *stop);

CodeOptions cpu_code_options(const lk_run_options *options);
