/* Writing a result as a variable of an HDF5 or netCDF file.
 *
 * The file is open only while a batch of elements goes into it. So it is valid between batches, and
 * ranks can take turns at it, each with its own rows, through libraries that know nothing of MPI.
 */
#pragma once

#include "cli/formats/driver.h"

/* Where a share lies along the first axis of its array. */
typedef struct Rows {
    int64_t first, total;
} Rows;

typedef struct Variable {
    const Driver *driver;
    const char *path, *request; /* for messages: the file, and all that --out said */
    const char *temporary;      /* the file that is written */
    int descriptor;
    bool is_shared;  /* with other processes */
    bool is_damaged; /* a write failed halfway, so nothing in the file can be trusted */
    Definition definition;

    int64_t written; /* how far into a stream this process has written; 1 for a whole result */
    bool has_failed; /* to write the items after those */
    Box batch;       /* those that wait in `bytes` */
    char *bytes;
} Variable;

/* Shows that the name can be defined, by a stand-in that stays until the file is emptied. */
bool variable_try(Variable *variable);

/* Writes a share of a whole result. One without data only defines the variable. */
bool variable_write(Variable *variable, const lk_view *share, Rows rows);

/* Takes a share of a stream's item, whose number is `index`. */
bool variable_append(Variable *variable, int64_t index, const lk_view *share, Rows rows);
bool variable_flush(Variable *variable);
/* Drops the items from number `count` on. */
bool variable_trim(Variable *variable, int64_t count);

void variable_free(Variable *variable);
