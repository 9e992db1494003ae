/* A group is bound by its ancestors' limits too, so each folder up to the mount is read. That also
 * serves a container which is told the host's path for its group, but has that group as its mount.
 */
#include "threads/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* The number in a file's first or second word, or 0. "No limit" is written as "max" or -1. */
static int64_t read_number(const char *folder, const char *name, bool second) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char line[64];
    const char *word = fgets(line, sizeof line, file);
    (void)fclose(file);
    if (word && second)
        word = strchr(word, ' ');
    return word ? most(0, strtoll(word, NULL, 10)) : 0;
}

static void limit_cores(CgroupLimits *limits, int64_t quota, int64_t period) {
    if (quota && period)
        limits->cores = clamped(quota / period, 1, limits->cores);
}

static void limit_memory(CgroupLimits *limits, int64_t bytes) {
    if (bytes)
        limits->memory = least(limits->memory, bytes);
}

/* `controller` is empty for version 2, which has one tree for all. */
static void read_folder(CgroupLimits *limits, const char *folder, const char *controller) {
    if (!*controller) {
        limit_cores(limits, read_number(folder, "cpu.max", false),
                    read_number(folder, "cpu.max", true));
        limit_memory(limits, read_number(folder, "memory.max", false));
    } else if (strcmp(controller, "cpu") == 0) {
        limit_cores(limits, read_number(folder, "cpu.cfs_quota_us", false),
                    read_number(folder, "cpu.cfs_period_us", false));
    } else if (strcmp(controller, "memory") == 0) {
        limit_memory(limits, read_number(folder, "memory.limit_in_bytes", false));
    }
}

static void read_ancestry(CgroupLimits *limits, const char *mount, const char *controller,
                          const char *group) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, controller, group) >= (int)sizeof folder)
        return;
    char *below_mount = folder + strlen(folder) - strlen(group);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(below_mount, '/')) {
        *end = '\0';
        read_folder(limits, folder, controller);
    }
}

CgroupLimits cgroup_limits(const char *membership, const char *mount) {
    CgroupLimits limits = {INT64_MAX, INT64_MAX};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* NUMBER:CONTROLLER,CONTROLLER:GROUP */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        while (group && controllers)
            read_ancestry(&limits, mount, strsep(&controllers, ","), group);
    }
    (void)fclose(file);
    return limits;
}
