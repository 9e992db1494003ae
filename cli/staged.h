/* Output files. Each is written under a hidden name beside its destination. Then all are put in
 * place, and the earlier files are put back unless the command goes on to succeed. */
#pragma once

#include <stdio.h>

#include "lockstep.h"

typedef struct Staged {
    const char *path; /* as the user wrote it */
    FILE *file;
    char *target;    /* the path with its links followed; null for a file that takes no place */
    char *temporary; /* null for a device or a pipe, which is written directly */
    char *backup;    /* the name of the earlier file, between the commit and the end */
    bool has_backup, is_in_place;
    bool is_committed;
    volatile bool is_evidence; /* it has emitted items, which outlast a request to end */
    struct Staged *next;
} Staged;

/* Starts a file, which lasts until staged_close(). Null after a fault. */
Staged *staged_open(const char *path);
bool staged_write(const Staged *staged, const void *bytes, size_t count);
/* Starts a file of the command's own, beside another if that is on disk. */
Staged *staged_open_scratch(const Staged *other);
/* Opens a temporary file that another process has made for `path`. This one too removes it, in case
 * it ends first. */
Staged *staged_adopt(const char *temporary, const char *path);

/* Syncs every file, and only then puts each in its place. */
bool staged_commit(void);
/* Forgets every file. With `keep` those committed stay; otherwise this does staged_undo(). */
void staged_close(bool keep);
/* Removes the new files and restores the earlier ones. It is safe in a signal handler. */
void staged_undo(void);

/* Whether any file is evidence. This and the next are safe in a signal handler. */
bool staged_has_evidence(void);
/* Removes the temporary files that are not evidence. */
void staged_discard(void);
/* Moves a new file to another name in its folder, which undoing leaves alone. */
bool staged_keep_as(Staged *staged, const char *name);

/* Puts a mark in the names of the temporary files that are started from now on. */
void staged_mark(uint64_t mark);
/* Removes those with that mark that other processes have left beside the outputs. The caller must
 * know that none of them can still succeed. */
void staged_sweep(void);
