/* Output files. Each is written under a hidden name beside its destination. Then all are put in
 * place, and the earlier files are put back unless the command goes on to succeed. */
#pragma once

#include <stdio.h>

#include "lockstep.h"

typedef struct Staged {
    const char *path; /* as the user wrote it */
    FILE *file;
    char *target;    /* the path with its links followed */
    char *temporary; /* null for a device or a pipe, which is written directly */
    char *backup;    /* the name of the earlier file, between the commit and the end */
    bool has_backup, is_in_place;
    struct Staged *next;
} Staged;

/* Starts a file, which lasts until staged_close(). Null after a fault. */
Staged *staged_open(const char *path);
bool staged_write(const Staged *staged, const void *bytes, size_t count);
/* Has this process too remove a temporary file that another has made, in case it ends first. */
bool staged_adopt(const char *temporary);

/* Syncs every file, and only then puts each in its place. */
bool staged_commit(void);
/* Forgets every file. With `keep` those committed stay; otherwise this does staged_undo(). */
void staged_close(bool keep);
/* Removes the new files and restores the earlier ones. It is safe in a signal handler. */
void staged_undo(void);
