/* The files of --out: results written whole, and streamed ones written item by item. */
#pragma once

#include "cli/job.h"
#include "cli/staged.h"

/* A result may replace an argument's file, to carry on a simulation. A report may not. */
typedef enum Sparing { MAY_REPLACE_ARGUMENTS, SPARE_ARGUMENTS } Sparing;

/* Starts any file that the command writes, unless it would replace one that the command needs: the
 * source, or the file that standard output or error goes to. Null after a fault. */
Staged *output_file_open(const Options *options, const char *path, Sparing sparing);

typedef struct Output {
    lk_port result;
    bool is_picture;
    Staged *staged;
    /* A picture's colours depend on all of it, so the rows of a streamed one wait in memory. */
    FILE *rows;
    char *row_bytes;
    size_t row_byte_count;
    bool has_items;
} Output;

typedef struct Outputs {
    Output *items;
    int count;
} Outputs;

/* Checks each name and path, and starts its file, so that a mistake shows before a long run. The
 * outputs must be freed even if this fails. */
bool outputs_open(Outputs *outputs, const Job *job);
/* Takes an item that the plan emitted. */
bool outputs_append(Outputs *outputs, const char *result, const lk_view *item);
/* Forgets the items so far, before the plan runs again. */
bool outputs_rewind(Outputs *outputs);
/* Completes every file from the run's results, ready for staged_commit(). */
bool outputs_finish(Outputs *outputs, const Job *job);
void outputs_free(Outputs *outputs);
