/* The files of --out: results written whole, and streamed ones written item by item. */
#pragma once

#include "cli/formats/format.h"
#include "cli/formats/variable.h"
#include "cli/job.h"
#include "cli/staged.h"

/* A result may replace an argument's file, to carry on a simulation. A report may not. */
typedef enum Sparing { MAY_REPLACE_ARGUMENTS, SPARE_ARGUMENTS } Sparing;

/* Fails if writing there would replace a file that the command needs: the source, or the file that
 * standard output or error goes to. */
bool output_file_is_free(const Options *options, const char *path, Sparing sparing);
/* Starts any file that the command writes, if its path is free. Null after a fault. */
Staged *output_file_open(const Options *options, const char *path, Sparing sparing);

typedef struct Output {
    lk_port result;
    Location location;
    Format format;
    struct Output *first; /* of those in its file, which is itself unless that is a container */
    Staged *staged;
    /* The .npy file that takes the elements, if one does. A picture's colours depend on all of
     * them, so those that come in parts wait in a scratch file. */
    Staged *array;
    Variable variable;  /* in a container */
    const char **names; /* of all that container's variables */

    lk_view stack; /* the type and shape of a stream's items so far */
    int64_t next;  /* the number of its next item, which starts again in each of the repeats */
    bool is_complete;
} Output;

typedef struct Outputs {
    Output *items;
    int count;
    bool is_shared; /* among ranks */
} Outputs;

/* Checks each name and path, and starts its file, so that a mistake shows before a long run. The
 * outputs must be freed even if this fails. */
bool outputs_open(Outputs *outputs, const Job *job);
/* The same for what depends on the arguments, once they are set. */
bool outputs_check_shapes(const Outputs *outputs, const Job *job);
/* Takes an item that the plan emitted. */
bool outputs_append(Outputs *outputs, const char *result, const lk_view *item);
/* Goes back to the first item, before the plan runs again. */
bool outputs_rewind(Outputs *outputs);
/* Completes every file from the run's results, ready for staged_commit(). */
bool outputs_finish(Outputs *outputs, const Job *job);
void outputs_free(Outputs *outputs);

/* ---- The parts of those, for ranks ---- */

/* The first half of outputs_open(), which changes nothing on disk, and the second. */
bool outputs_describe(Outputs *outputs, const Job *job, bool is_shared);
bool outputs_start(Outputs *outputs, const Options *options);
/* Points the variable at the output's staged file. */
bool output_attach_variable(Output *output);

/* These go round the writing of a share of an item, whose first extent is `rows` in all. */
void output_begin_item(Output *output, const lk_view *share, int64_t rows);
void output_end_item(Output *output);

/* Writes a picture of `result`, or if that is null, of the output's .npy file. */
bool output_draw(const Output *output, const lk_view *result, const Options *options);
