/* The limits that Linux control groups, version 1 or 2, put on a process. */
#pragma once

#include <stdint.h>

enum { MOST_CGROUPS = 32 };

typedef struct Cgroup {
    uint64_t device, inode; /* of its folder, which is the same for every process in it */
    double cores;           /* the CPU quota, or 0 for none */
    int64_t memory;         /* bytes, or 0 for no limit */
} Cgroup;

/* The process's groups and their ancestors, as far as they set a limit. */
typedef struct Cgroups {
    int count;
    Cgroup items[MOST_CGROUPS];
} Cgroups;

/* `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
Cgroups cgroups_read(const char *membership, const char *mount);
