/* The cores and memory that a process was given, and its part of them where others share them. */
#pragma once

#include "threads/affinity.h"
#include "threads/cgroup.h"

/* It holds no pointers, so it can be sent to another process on the machine. */
typedef struct Resources {
    Affinity affinity;
    Cgroups cgroups;
    int64_t memory; /* the machine's, in bytes */
} Resources;

Resources resources_read(void);

/* How many other processes use each of one process's resources. All zero: it is alone. */
typedef struct Sharers {
    int of_machine;
    int of_core[MOST_CORES];
    int of_cgroup[MOST_CGROUPS];
} Sharers;

void sharers_add(Sharers *sharers, const Resources *own, const Resources *other);

typedef struct Allowance {
    int threads; /* at least 1 */
    int64_t memory;
} Allowance;

/* Divides each resource evenly among those who use it. */
Allowance resources_divide(const Resources *own, const Sharers *sharers);
