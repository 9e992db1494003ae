#include "cli/path.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *join(const char *folder, const char *name) {
    char *path = NULL;
    return asprintf(&path, "%s/%s", strcmp(folder, "/") ? folder : "", name) < 0 ? NULL : path;
}

/* For a path that is missing, or is a dangling link. A loop of links gives ELOOP before this. */
static char *resolve_missing(const char *folder, const char *path) {
    char destination[PATH_MAX] = "";
    if (readlink(path, destination, sizeof destination - 1) < 0) {
        const char *slash = strrchr(path, '/');
        return join(folder, slash ? slash + 1 : path);
    }
    char *next = destination[0] == '/' ? strdup(destination) : join(folder, destination);
    char *resolved = next ? path_resolve(next) : NULL;
    free(next);
    return resolved;
}

char *path_resolve(const char *path) {
    if (access(path, F_OK) == 0)
        return realpath(path, NULL);
    if (errno != ENOENT || path[strlen(path) - 1] == '/')
        return NULL;
    char *copy = strdup(path), *folder = copy ? realpath(dirname(copy), NULL) : NULL;
    char *resolved = folder ? resolve_missing(folder, path) : NULL;
    free(folder);
    free(copy);
    return resolved;
}

bool paths_name_one_file(const char *path, const char *other) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
