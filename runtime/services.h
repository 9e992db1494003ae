/* What a run offers a backend that lives in a library of its own, as MPI's does: the calls that
 * have state, and so cannot be linked a second time. Both must be of one version. */
#pragma once

#include "backends/cpu/cpu.h"

typedef struct Services {
    lk_status (*execute_on)(lk_run *run, Backend *backend);
    lk_status (*check_arguments)(const lk_run *run, bool needs_data);
    __typeof__(&cpu_new) cpu_new;
    __typeof__(&cpu_steps_in_one_pass) cpu_steps_in_one_pass;
    OwnedArray *(*allocate)(lk_run *run, int64_t bytes); /* from the engine's store; throws */
    lk_status (*report)(const Error *error);
} Services;
