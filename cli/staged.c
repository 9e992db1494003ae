/* Replacing a set of files, all or none. Signals are blocked while names on disk change, so that a
 * handler finds each file's fields true. */
#include "cli/staged.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fault.h"
#include "cli/memory.h"
#include "cli/path.h"

/* Newest first. It belongs to the process, since a signal handler must find it. */
static Staged *volatile files;
static char prefix[32] = ".lockstep-"; /* of the temporary files' names */

/* Returns the mask to restore. */
static sigset_t block_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static void restore_signals(sigset_t before) {
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* ---- Opening --------------------------------------------------------------------------------- */

static Staged *add_file(const char *path) {
    Staged *staged = allocate(sizeof *staged, "writing ", path);
    if (!staged)
        return NULL;
    *staged = (Staged){.path = path, .next = files};
    return files = staged;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static int folder_length_of(const char *target) {
    return (int)(strrchr(target, '/') - target);
}

/* Leaves the cause of a failure in errno. */
static FILE *open_temporary(Staged *staged, const char *folder, int folder_length, mode_t mode) {
    char *name = NULL;
    if (asprintf(&name, "%.*s/%sXXXXXX", folder_length, folder, prefix) < 0)
        return NULL;
    sigset_t before = block_signals();
    int descriptor = mkstemp(name);
    if (descriptor >= 0)
        staged->temporary = name;
    else
        free(name);
    restore_signals(before);
    if (descriptor < 0 || asprintf(&name, "%s-earlier", staged->temporary) < 0)
        return NULL;
    staged->backup = name;
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w+b");
}

static bool open_file(Staged *staged) {
    const char *path = staged->path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return (staged->file = fopen(path, "wb")) || SYSTEM_FAULT("write", path);
    if (!(staged->target = path_resolve(path)) || (exists && access(path, W_OK) != 0))
        return SYSTEM_FAULT("write", path);
    for (const Staged *other = staged->next; other; other = other->next)
        if (other->target && strcmp(other->target, staged->target) == 0)
            return USAGE_FAULT("%s is named for two outputs", path);
    staged->file = open_temporary(staged, staged->target, folder_length_of(staged->target),
                                  exists ? status.st_mode & 0777 : new_file_mode());
    return staged->file || SYSTEM_FAULT("write", path);
}

Staged *staged_open(const char *path) {
    Staged *staged = add_file(path);
    return staged && open_file(staged) ? staged : NULL;
}

Staged *staged_open_scratch(const Staged *other) {
    Staged *staged = add_file(other->path);
    if (!staged)
        return NULL;
    const char *folder = other->target ? other->target : getenv("TMPDIR");
    folder = folder ? folder : P_tmpdir;
    int length = other->target ? folder_length_of(folder) : (int)strlen(folder);
    staged->file = open_temporary(staged, folder, length, other->target ? new_file_mode() : 0600);
    return staged->file || SYSTEM_FAULT("write", staged->path) ? staged : NULL;
}

Staged *staged_adopt(const char *temporary, const char *path) {
    Staged *staged = add_file(path);
    size_t bytes = strlen(temporary) + 1;
    char *copy = staged ? allocate(bytes, "the name ", temporary) : NULL;
    if (!copy)
        return NULL;
    staged->temporary = memcpy(copy, temporary, bytes);
    return (staged->file = fopen(temporary, "r+b")) || SYSTEM_FAULT("write", path) ? staged : NULL;
}

bool staged_write(const Staged *staged, const void *bytes, size_t count) {
    return count == 0 || fwrite(bytes, 1, count, staged->file) == count ||
           SYSTEM_FAULT("write", staged->path);
}

/* ---- Committing ------------------------------------------------------------------------------ */

/* Some file systems find that they are full only when asked to sync or to close. */
static bool finish(Staged *staged) {
    FILE *file = staged->file;
    if (fflush(file) != 0 || (staged->target && fsync(fileno(file)) != 0))
        return SYSTEM_FAULT("write", staged->path);
    staged->file = NULL;
    return fclose(file) == 0 || SYSTEM_FAULT("write", staged->path);
}

static bool exchange(const Staged *staged) {
    return renameat2(AT_FDCWD, staged->temporary, AT_FDCWD, staged->target, RENAME_EXCHANGE) == 0;
}

/* Leaves the cause of a failure in errno. */
static bool put_in_place(Staged *staged) {
    const char *target = staged->target;
    if (exchange(staged)) {
        staged->has_backup = rename(staged->temporary, staged->backup) == 0;
        if (!staged->has_backup)
            exchange(staged);
        return staged->has_backup;
    }
    if (errno != ENOENT && errno != EINVAL && errno != ENOSYS)
        return false;
    /* There is no earlier file, or the file system cannot exchange two names, as NFS cannot. */
    staged->has_backup = link(target, staged->backup) == 0 || rename(target, staged->backup) == 0;
    if (!staged->has_backup && errno != ENOENT)
        return false;
    return staged->is_in_place = rename(staged->temporary, target) == 0;
}

bool staged_commit(void) {
    for (Staged *staged = files; staged; staged = staged->next)
        if (staged->file && !finish(staged))
            return false;
    sigset_t before = block_signals();
    bool replaced = true;
    for (Staged *staged = files; staged && replaced; staged = staged->next) {
        staged->is_committed = staged->target && put_in_place(staged);
        replaced = !staged->target || staged->is_committed || SYSTEM_FAULT("replace", staged->path);
    }
    restore_signals(before);
    return replaced;
}

/* ---- Evidence -------------------------------------------------------------------------------- */

bool staged_has_evidence(void) {
    for (const Staged *staged = files; staged; staged = staged->next)
        if (staged->is_evidence)
            return true;
    return false;
}

void staged_discard(void) {
    for (const Staged *staged = files; staged; staged = staged->next)
        if (staged->temporary && !staged->is_evidence)
            unlink(staged->temporary);
}

bool staged_keep_as(Staged *staged, const char *name) {
    sigset_t before = block_signals();
    bool kept = rename(staged->is_committed ? staged->target : staged->temporary, name) == 0 ||
                SYSTEM_FAULT("write", name);
    restore_signals(before);
    return kept;
}

/* ---- Ending ---------------------------------------------------------------------------------- */

void staged_undo(void) {
    for (const Staged *staged = files; staged; staged = staged->next) {
        if (staged->temporary)
            unlink(staged->temporary);
        if (staged->has_backup && rename(staged->backup, staged->target) == 0)
            unlink(staged->backup); /* rename() leaves both names if they are of one file */
        if (!staged->has_backup && staged->is_in_place)
            unlink(staged->target);
    }
}

void staged_close(bool keep) {
    sigset_t before = block_signals();
    if (!keep)
        staged_undo();
    Staged *first = files;
    files = NULL;
    for (const Staged *staged = first; staged && keep; staged = staged->next)
        if (staged->has_backup)
            unlink(staged->backup);
        else if (staged->temporary && !staged->target)
            unlink(staged->temporary);
    restore_signals(before);

    for (Staged *staged = first, *next; staged; staged = next) {
        next = staged->next;
        if (staged->file)
            fclose(staged->file); /* which may wait, on a pipe */
        free(staged->target);
        free(staged->temporary);
        free(staged->backup);
        free(staged);
    }
}

/* ---- What killed runs have left -------------------------------------------------------------- */

void staged_mark(uint64_t mark) {
    snprintf(prefix, sizeof prefix, ".lockstep-%016llx-", (unsigned long long)mark);
}

/* A backup's name starts with that of its temporary file. */
static bool is_in_use(const char *name) {
    for (const Staged *staged = files; staged; staged = staged->next) {
        const char *own = staged->temporary ? strrchr(staged->temporary, '/') + 1 : NULL;
        if (own && strncmp(name, own, strlen(own)) == 0)
            return true;
    }
    return false;
}

void staged_sweep(void) {
    for (const Staged *staged = files; staged; staged = staged->next) {
        char *path = staged->target ? strdup(staged->target) : NULL;
        DIR *folder = path ? opendir(dirname(path)) : NULL;
        int descriptor = folder ? dirfd(folder) : -1;
        for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(folder));)
            if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 && !is_in_use(entry->d_name))
                unlinkat(descriptor, entry->d_name, 0);
        if (folder)
            closedir(folder);
        free(path);
    }
}
