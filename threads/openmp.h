/* The host's OpenMP team, as one way of lending threads. */
#pragma once

#include "lockstep.h"

/* Null if the system has no OpenMP runtime. The hook needs no context. */
lk_lend_threads *openmp_lender(void);
