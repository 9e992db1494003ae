/* The files of --out. The root starts each beside its destination, every rank writes its own rows
 * there, and the root puts the files in place once all have finished. */
#pragma once

#include "cli/mpi/file.h"
#include "cli/outputs.h"
#include "lockstep_mpi.h"

typedef struct Writing {
    const Job *job;
    Outputs outputs;
    File *files;  /* for each output, its .npy file if it has one */
    bool is_open; /* on every rank */
} Writing;

/* Collective. It must be freed even if this fails. */
bool writing_open(Writing *writing, const Job *job);
/* Takes this rank's share of an item that the plan emitted. */
bool writing_append(Writing *writing, const char *result, const lk_view *share, lk_mpi_rows rows);
/* Forgets the items so far, before the plan runs again. */
void writing_rewind(Writing *writing);
/* Collective. Completes every file from the results, and puts all or none in place. */
bool writing_commit(Writing *writing, lk_mpi *mpi);
/* Collective, after a fault that every rank has. Keeps the items that all ranks have written. */
void writing_keep_evidence(Writing *writing);
void writing_free(Writing *writing);

/* The whole type and shape of a result, with data only for a scalar. */
bool result_shape(lk_mpi *mpi, const char *result, lk_view *whole);
