/* The cores that the process was given. */
#pragma once

#include <sched.h>

enum { MOST_CORES = 8192 }; /* Linux's limit */

typedef struct Affinity {
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
} Affinity;

/* The calling thread's mask, or all of OpenMP's places if OpenMP has bound the thread to one. It is
 * empty where the system will not say. Not for use under fork_lock(). */
Affinity affinity_read(void);

/* Binds the calling thread, unless the mask is empty. */
void affinity_apply(const Affinity *affinity);
