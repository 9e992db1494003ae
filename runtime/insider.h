/* What the MPI library needs of this one beyond the public API: the calls that have state, and so
 * cannot be linked a second time. It is private, and holds only between the files of one build. */
#pragma once

#include "runtime/run.h"

typedef struct Insider {
    const char *version; /* stays first */
    lk_status (*execute_on)(lk_run *run, Backend *backend);
    lk_status (*check_arguments)(const lk_run *run, bool needs_data);
    Backend *(*cpu_new)(Machine *machine, const lk_run_options *options, Error *error,
                        StopFlag *stop);
    Kept *(*allocate)(lk_run *run, int64_t bytes); /* from the engine's store; throws */
    lk_status (*report)(const Error *error);
} Insider;

LK_API const Insider *lk_private_insider(void);
