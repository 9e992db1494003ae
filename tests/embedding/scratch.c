/* Scratch folders have a space and an accent in their names, as users' folders do. */
#include "tests/embedding/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int scratch_create(void **state) {
    *state = strdup(P_tmpdir "/lockstep caché XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int scratch_remove(void **state) {
    int outcome = nftw(*state, remove_file, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return outcome;
}

const char *scratch_path(void **state, const char *name) {
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", (const char *)*state, name);
    return path;
}

glob_t scratch_files(void **state, const char *pattern) {
    glob_t found = {0};
    glob(scratch_path(state, pattern), 0, NULL, &found);
    return found;
}
