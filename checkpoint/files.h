/* A checkpoint's files. Whenever the process dies, the one at the user's path is whole, and the
 * items that it counts are on the disk. Every call but the last two may throw. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"

/* Small reads and writes in a row go through its buffer. A file is either read or written. */
typedef struct File {
    Error *error;
    const char *path, *name; /* for the system, and for messages */
    const char *verb;        /* "read" or "write" */
    int descriptor;          /* or -1 */
    char *buffer;
    int64_t start, held; /* where the buffer lies in the file, and its bytes */
} File;

typedef struct Files {
    File state;      /* PATH, to be read */
    File next;       /* PATH.saving, which then replaces it */
    File items, log; /* PATH.items, to be read and to be written */
    File lock;       /* PATH.lock */
    const char *folder;

    /* The commit under way, which waits for the disk while the run goes on. */
    bool is_committing;
    pthread_t committer;
    atomic_bool has_committed;
    int commit_errno;
} Files;

/* The first call. After it, even if it throws, the files must be closed. */
void files_name(Files *files, Arena *arena, const char *path);
void files_lock(Files *files);

/* Returns false if there is no such file. */
bool disk_open_to_read(File *file);
void disk_open_to_write(File *file);
/* Starts it afresh with these bytes, unless it is somebody else's file that has its name. */
void disk_create(File *file, const char *magic);
int64_t disk_size(const File *file);
void disk_truncate(const File *file, int64_t bytes);
void disk_read(File *file, int64_t offset, void *into, int64_t bytes);
void disk_write(File *file, int64_t offset, const void *data, int64_t bytes);
void disk_flush(File *file);
/* Flushes it, and waits for the disk. */
void disk_sync(File *file);
void disk_close(File *file);

/* Starts to put `next` in the place of `state`, once it and the items are on the disk. */
void files_commit(Files *files);
/* Whether no commit is under way any longer. It throws the failure of one that has ended. */
bool files_have_committed(Files *files, bool waits);

/* Waits for a commit, and closes all but the lock. Whoever has that also removes what is no part
 * of a whole checkpoint. */
void files_close(Files *files);
/* After that. It returns 0, or the errno for a checkpoint that could not be removed. */
int files_unlock(Files *files, bool removes_checkpoint);
