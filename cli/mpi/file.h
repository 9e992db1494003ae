/* One rank's access to a file, through MPI-IO. No call is collective, so a rank that fails keeps no
 * other waiting. Each returns false after a fault. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct File {
    MPI_File handle;
    int descriptor;   /* through which MPI opened it */
    const char *name; /* for messages */
    bool is_open, writes;
} File;

bool file_open(File *file, const char *path, const char *name, bool writes);
/* From now on the file seems to hold only runs of `count` elements of `size` bytes. The first run
 * starts at byte `first`, and they lie `stride` bytes apart. */
bool file_select(const File *file, int64_t first, int count, int size, int64_t stride);
bool file_read(const File *file, int64_t offset, void *into, int64_t bytes);
bool file_write(const File *file, int64_t offset, const void *from, int64_t bytes);
/* Brings what was written to disk. The file need not be open. */
bool file_close(File *file);
