/* Replacing a set of files, all or none. */
#include "cli/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fault.h"

/* Newest first. It belongs to the process, since a signal handler must find it. */
static Staged *volatile files;

/* The full path of a file that need not exist, though its folder must. */
static char *resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved || errno != ENOENT)
        return resolved;
    const char *slash = strrchr(path, '/');
    char *copy = strdup(path), *folder = copy ? realpath(dirname(copy), NULL) : NULL;
    if (!folder || asprintf(&resolved, "%s/%s", folder, slash ? slash + 1 : path) < 0)
        resolved = NULL;
    free(folder);
    free(copy);
    return resolved;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Leaves the cause of a failure in errno. */
static FILE *open_beside_target(Staged *staged) {
    struct stat status;
    bool exists = stat(staged->target, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return fopen(staged->target, "wb");
    if (exists && access(staged->target, W_OK) != 0)
        return NULL;
    char *name = NULL;
    int folder_length = (int)(strrchr(staged->target, '/') - staged->target);
    if (asprintf(&name, "%.*s/.lockstep-XXXXXX", folder_length, staged->target) < 0)
        return NULL;
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        free(name);
        return NULL;
    }
    staged->temporary = name;
    fchmod(descriptor, exists ? status.st_mode & 0777 : new_file_mode());
    return fdopen(descriptor, "wb");
}

static bool open_file(Staged *staged) {
    if (!(staged->target = resolve(staged->path)))
        return SYSTEM_FAULT("write", staged->path);
    for (const Staged *other = staged->next; other; other = other->next)
        if (other->temporary && strcmp(other->target, staged->target) == 0)
            return USAGE_FAULT("%s is named for two outputs", staged->path);
    return (staged->file = open_beside_target(staged)) || SYSTEM_FAULT("write", staged->path);
}

Staged *staged_open(const char *path) {
    Staged *staged = malloc(sizeof *staged);
    if (!staged) {
        fault_record_system("write", path);
        return NULL;
    }
    *staged = (Staged){.path = path, .next = files};
    files = staged;
    return open_file(staged) ? staged : NULL;
}

bool staged_write(const Staged *staged, const void *bytes, size_t count) {
    return count == 0 || fwrite(bytes, 1, count, staged->file) == count ||
           SYSTEM_FAULT("write", staged->path);
}

/* Some file systems find that they are full only when asked to sync or to close. */
static bool finish(Staged *staged) {
    FILE *file = staged->file;
    if (fflush(file) != 0 || (staged->temporary && fsync(fileno(file)) != 0))
        return SYSTEM_FAULT("write", staged->path);
    staged->file = NULL;
    return fclose(file) == 0 || SYSTEM_FAULT("write", staged->path);
}

static bool exchange(const Staged *staged) {
    return renameat2(AT_FDCWD, staged->temporary, AT_FDCWD, staged->target, RENAME_EXCHANGE) == 0;
}

/* Puts this file and those after it in place. An exchange keeps the earlier file, under the
 * temporary name, so that it can be put back. */
static bool replace_from(Staged *staged) {
    if (!staged)
        return true;
    if (!staged->temporary)
        return replace_from(staged->next);
    bool is_new = access(staged->target, F_OK) != 0;
    bool exchanged = exchange(staged);
    if (!exchanged && rename(staged->temporary, staged->target) != 0)
        return SYSTEM_FAULT("replace", staged->path);
    if (replace_from(staged->next))
        return true;
    if (exchanged)
        exchange(staged);
    else if (is_new)
        unlink(staged->target);
    return false;
}

bool staged_commit(void) {
    for (Staged *staged = files; staged; staged = staged->next)
        if (!finish(staged))
            return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool replaced = replace_from(files);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return replaced;
}

void staged_remove(void) {
    for (const Staged *staged = files; staged; staged = staged->next)
        if (staged->temporary)
            unlink(staged->temporary);
}

void staged_discard(void) {
    staged_remove();
    while (files) {
        Staged *staged = files;
        files = staged->next;
        if (staged->file)
            fclose(staged->file);
        free(staged->target);
        free(staged->temporary);
        free(staged);
    }
}
