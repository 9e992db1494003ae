#include "checkpoint/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "checkpoint/format.h"
#include "threads/thread.h"

enum { BUFFER_BYTES = 64 << 10, MOST_LINKS = 40 };

_Noreturn static void throw_system(const File *file) {
    error_throw(file->error, LK_ERROR_CHECKPOINT, NOWHERE, "cannot %s the checkpoint %s: %s",
                file->verb, file->name, strerror(errno));
}

/* ---- Names ---- */

static const char *folder_of(Arena *arena, const char *path) {
    return dirname(arena_string(arena, path, strlen(path)));
}

/* A link is followed, even to nothing, so that saving does not replace it, and so that two names
 * for one checkpoint have one lock. */
static const char *follow_links(Arena *arena, const char *path) {
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        int length = (int)readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        path = target[0] == '/'
                   ? arena_string(arena, target, (size_t)length)
                   : text_format(arena, "%s/%.*s", folder_of(arena, path), length, target);
    }
    return path;
}

static File name_file(Arena *arena, const char *path, const char *name, const char *suffix,
                      const char *verb) {
    return (File){arena->error,
                  text_format(arena, "%s%s", path, suffix),
                  text_format(arena, "%s%s", name, suffix),
                  verb,
                  .descriptor = -1,
                  .buffer = arena_alloc(arena, BUFFER_BYTES)};
}

void files_name(Files *files, Arena *arena, const char *path) {
    File closed = {arena->error, .name = path, .verb = "write", .descriptor = -1};
    *files = (Files){closed, closed, closed, closed, .lock = closed};
    const char *target = follow_links(arena, path), *slash = strrchr(target, '/');
    char folder[PATH_MAX];
    struct stat status;
    if (!*target || (slash && !slash[1]) ||
        (stat(target, &status) == 0 && !S_ISREG(status.st_mode)))
        error_throw(arena->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "a checkpoint must be a plain file, and '%s' is not one", path);
    if (!realpath(folder_of(arena, target), folder)) /* the host may change its working folder */
        throw_system(&closed);
    files->folder = arena_string(arena, folder, strlen(folder));
    const char *full = text_format(arena, "%s/%s", folder, slash ? slash + 1 : target);
    files->state = name_file(arena, full, path, "", "read");
    files->next = name_file(arena, full, path, ".saving", "write");
    files->items = name_file(arena, full, target, ".items", "read");
    files->log = name_file(arena, full, target, ".items", "write");
    files->lock = name_file(arena, full, path, ".lock", "lock");
    files->next.name = files->lock.name = files->state.name;
}

/* ---- One file ---- */

static bool open_as(File *file, int flags) {
    disk_close(file);
    file->descriptor = open(file->path, flags | O_CLOEXEC, 0666);
    return file->descriptor >= 0;
}

bool disk_open_to_read(File *file) {
    if (!open_as(file, O_RDONLY) && errno != ENOENT)
        throw_system(file);
    return file->descriptor >= 0;
}

void disk_open_to_write(File *file) {
    if (!open_as(file, O_WRONLY))
        throw_system(file);
}

/* After a loss of power, a file that was just begun may have zeros in place of its bytes. */
static bool is_ours(const char *path, const char *magic) {
    char start[MAGIC_BYTES] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return true;
    ssize_t count = read(descriptor, start, sizeof start);
    close(descriptor);
    return count >= 0 && (memcmp(start, magic, MAGIC_BYTES) == 0 ||
                          memcmp(start, (char[MAGIC_BYTES]){0}, MAGIC_BYTES) == 0);
}

void disk_create(File *file, const char *magic) {
    if (!is_ours(file->path, magic))
        error_throw(file->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the checkpoint needs the name %s, which another file has", file->path);
    if (!open_as(file, O_WRONLY | O_CREAT | O_TRUNC))
        throw_system(file);
    disk_write(file, 0, magic, MAGIC_BYTES);
    disk_flush(file);
}

int64_t disk_size(const File *file) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        throw_system(file);
    return status.st_size;
}

void disk_truncate(const File *file, int64_t bytes) {
    if (ftruncate(file->descriptor, bytes) != 0)
        throw_system(file);
}

/* Reads at least `needed` bytes, and returns how many it did. */
static int64_t read_now(const File *file, int64_t offset, char *into, int64_t needed,
                        int64_t room) {
    int64_t done = 0;
    while (done < needed) {
        ssize_t count = pread(file->descriptor, into + done, (size_t)(room - done), offset + done);
        if (count == 0)
            throw_damaged(file->error, file->name, "it has been cut short");
        if (count < 0 && errno != EINTR)
            throw_system(file);
        done += most(count, 0);
    }
    return done;
}

void disk_read(File *file, int64_t offset, void *into, int64_t bytes) {
    if (bytes == 0 || bytes >= BUFFER_BYTES) {
        read_now(file, offset, into, bytes, bytes);
        return;
    }
    if (offset < file->start || offset + bytes > file->start + file->held) {
        file->start = offset;
        file->held = read_now(file, offset, file->buffer, bytes, BUFFER_BYTES);
    }
    memcpy(into, file->buffer + (offset - file->start), (size_t)bytes);
}

static void write_now(const File *file, int64_t offset, const char *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count =
            pwrite(file->descriptor, data + done, (size_t)(bytes - done), offset + done);
        if (count < 0 && errno != EINTR)
            throw_system(file);
        done += most(count, 0);
    }
}

void disk_flush(File *file) {
    write_now(file, file->start, file->buffer, file->held);
    file->held = 0;
}

void disk_write(File *file, int64_t offset, const void *data, int64_t bytes) {
    if (offset != file->start + file->held || file->held + bytes > BUFFER_BYTES)
        disk_flush(file);
    if (bytes == 0 || bytes >= BUFFER_BYTES) {
        write_now(file, offset, data, bytes);
        return;
    }
    file->start = offset - file->held;
    memcpy(file->buffer + file->held, data, (size_t)bytes);
    file->held += bytes;
}

void disk_sync(File *file) {
    disk_flush(file);
    if (file->descriptor >= 0 && fsync(file->descriptor) != 0)
        throw_system(file);
}

void disk_close(File *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    file->held = 0;
}

/* ---- The lock. The system gives it up when its process dies ---- */

static bool still_has_name(const File *file) {
    struct stat opened, named;
    return fstat(file->descriptor, &opened) == 0 && stat(file->path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void files_lock(Files *files) {
    File *lock = &files->lock;
    do { /* its last holder may remove it between the opening and the locking */
        if (!open_as(lock, O_RDWR | O_CREAT))
            throw_system(&files->next);
        if (flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0)
            continue;
        int cause = errno;
        disk_close(lock);
        errno = cause;
        if (cause != EWOULDBLOCK)
            throw_system(lock);
        error_throw(lock->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the checkpoint %s is in use by another run", lock->name);
    } while (!still_has_name(lock));
}

static void remove_if_ours(const File *file, const char *magic) {
    if (is_ours(file->path, magic))
        unlink(file->path);
}

int files_unlock(Files *files, bool removes_checkpoint) {
    struct stat status;
    if (files->lock.descriptor < 0)
        return 0;
    int failure =
        removes_checkpoint && unlink(files->state.path) != 0 && errno != ENOENT ? errno : 0;
    if (access(files->state.path, F_OK) != 0 && errno == ENOENT)
        remove_if_ours(&files->log, ITEMS_MAGIC);
    if (fstat(files->lock.descriptor, &status) == 0 && status.st_size == 0)
        unlink(files->lock.path);
    flock(files->lock.descriptor, LOCK_UN); /* the child of a fork may share the descriptor */
    disk_close(&files->lock);
    return failure;
}

/* ---- Committing ---- */

/* Some file systems cannot sync a folder, and need not. */
static void sync_folder(const Files *files) {
    int folder = open(files->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static void *commit(void *context) {
    Files *files = context;
    bool is_done = (files->log.descriptor < 0 || fsync(files->log.descriptor) == 0) &&
                   fsync(files->next.descriptor) == 0 &&
                   rename(files->next.path, files->state.path) == 0;
    files->commit_errno = is_done ? 0 : errno;
    sync_folder(files);
    atomic_store(&files->has_committed, true);
    return NULL;
}

void files_commit(Files *files) {
    disk_flush(&files->log);
    disk_flush(&files->next);
    atomic_store(&files->has_committed, false);
    files->is_committing = thread_start(&files->committer, commit, files);
    if (!files->is_committing)
        commit(files);
}

static void join_committer(Files *files) {
    if (files->is_committing)
        pthread_join(files->committer, NULL);
    files->is_committing = false;
    disk_close(&files->next);
}

bool files_have_committed(Files *files, bool waits) {
    if (files->is_committing && !waits && !atomic_load(&files->has_committed))
        return false;
    join_committer(files);
    errno = files->commit_errno;
    if (errno)
        throw_system(&files->next);
    return true;
}

void files_close(Files *files) {
    join_committer(files);
    disk_close(&files->state);
    disk_close(&files->items);
    disk_close(&files->log);
    if (files->lock.descriptor >= 0)
        remove_if_ours(&files->next, STATE_MAGIC);
}
