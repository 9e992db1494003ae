/* Files that are written beside their destinations, and then replace all of them or none. */
#pragma once

#include <stdio.h>

#include "lockstep.h"

typedef struct Staged {
    const char *path; /* as the user wrote it */
    FILE *file;
    char *target;    /* the path with its links followed */
    char *temporary; /* null for a device or a pipe, which is written directly */
    struct Staged *next;
} Staged;

/* Starts a file, which lasts until staged_discard(). Null after a fault. */
Staged *staged_open(const char *path);
bool staged_write(const Staged *staged, const void *bytes, size_t count);

/* Brings every file safely to disk, and only then puts each in its place. */
bool staged_commit(void);
/* Forgets every file, and removes those that were not committed. */
void staged_discard(void);
/* Only removes them, which is safe in a signal handler. */
void staged_remove(void);
