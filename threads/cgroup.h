/* The limits that Linux control groups, version 1 or 2, put on a process. */
#pragma once

#include <stdint.h>

/* Each is INT64_MAX where there is no limit. */
typedef struct CgroupLimits {
    int64_t cores;  /* whole ones, and at least 1 */
    int64_t memory; /* bytes */
} CgroupLimits;

/* `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
CgroupLimits cgroup_limits(const char *membership, const char *mount);
