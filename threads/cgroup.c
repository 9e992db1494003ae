/* A group is bound by its ancestors' limits too, so each folder up to the mount is read. That also
 * serves a container which is told the host's path for its group, but has that group as its mount.
 */
#include "threads/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static double cores_of(int64_t quota, int64_t period) {
    return period ? (double)quota / (double)period : 0;
}

/* `controller` is empty for version 2, which has one tree for all. */
static Cgroup read_limits(const char *folder, const char *controller) {
    Cgroup group = {0};
    if (!*controller) {
        group.cores =
            cores_of(read_number(folder, "cpu.max", false), read_number(folder, "cpu.max", true));
        group.memory = read_number(folder, "memory.max", false);
    } else if (strcmp(controller, "cpu") == 0) {
        group.cores = cores_of(read_number(folder, "cpu.cfs_quota_us", false),
                               read_number(folder, "cpu.cfs_period_us", false));
    } else if (strcmp(controller, "memory") == 0) {
        group.memory = read_number(folder, "memory.limit_in_bytes", false);
    }
    return group;
}

static void read_folder(Cgroups *groups, const char *folder, const char *controller) {
    Cgroup group = read_limits(folder, controller);
    struct stat status;
    if ((group.cores > 0 || group.memory) && groups->count < MOST_CGROUPS &&
        stat(folder, &status) == 0) {
        group.device = status.st_dev;
        group.inode = status.st_ino;
        groups->items[groups->count++] = group;
    }
}

static void read_ancestry(Cgroups *groups, const char *mount, const char *controller,
                          const char *group) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, controller, group) >= (int)sizeof folder)
        return;
    char *below_mount = folder + strlen(folder) - strlen(group);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(below_mount, '/')) {
        *end = '\0';
        read_folder(groups, folder, controller);
    }
}

Cgroups cgroups_read(const char *membership, const char *mount) {
    Cgroups groups = {0};
    FILE *file = fopen(membership, "re");
    if (!file)
        return groups;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* NUMBER:CONTROLLER,CONTROLLER:GROUP */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        while (group && controllers)
            read_ancestry(&groups, mount, strsep(&controllers, ","), group);
    }
    (void)fclose(file);
    return groups;
}
