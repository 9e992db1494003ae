/* What this process may use of the machine. */
#pragma once

#include <stdint.h>

typedef struct Topology {
    int threads;      /* within the affinity mask and the cgroup's CPU quota */
    int64_t cache[3]; /* bytes of data cache at levels 1 to 3 that one of those can count on */
    int64_t memory;   /* the machine's, or the cgroup's limit if that is less */
    char processor[64];
} Topology;

/* For systems that report no caches, such as some sandboxes. */
#define MODEST_CACHES {32 << 10, 256 << 10, 1 << 20}

Topology topology_read(void);
