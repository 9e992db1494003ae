/* What the parts of a checkpoint share. With ranks, all of them make each call together. */
#pragma once

#include "checkpoint/files.h"
#include "checkpoint/format.h"
#include "checkpoint/options.h"
#include "plan/frame.h"

#define ROLE_ARGUMENT "argument"
#define ROLE_VARIABLE "variable"
#define ROLE_FILL "fill %d"
#define ROLE_EMITTED "emitted"

typedef struct Checkpoint {
    Saver saver;
    CheckpointOptions options;
    Error *error;
    Arena lasting;
    Arena scratch; /* emptied for each save */
    Arena reading; /* for what a resumed walk started from */
    Files files;
    bool has_files; /* that have been named */
    Identity identity;
    char *stripe; /* PIECE_BYTES */
    Walker *walker;
    const Ranked *ranked; /* or null */

    /* Of PATH.items. The checksum covers only what this process has written. */
    int64_t items_bytes;
    uint64_t items_checksum;

    bool is_resuming;
    double earlier_progress;
    /* A fault has the plan walked again, which then starts from the last save, with its numbers. */
    Progress saved_progress;
    bool has_resumed, has_saved;

    /* The last look at the clock, and what came of it. */
    double look_time, save_time;
    int64_t look_steps;
    int rounds_unseen;
    bool wants_saving, wants_suspending, has_suspended;
    LIST(const Node *) blocked; /* sites that cannot be resumed */
} Checkpoint;

/* The one process that writes whatever all have, and that holds the lock. */
static inline bool is_first_process(const Checkpoint *checkpoint) {
    return !checkpoint->ranked || checkpoint->ranked->own == 0;
}

/* The sum of each process's number. None goes on until all have come here, or if one has failed. */
static inline uint64_t add_up(const Checkpoint *checkpoint, uint64_t number) {
    if (checkpoint->ranked)
        checkpoint->ranked->add_up(backend_of(checkpoint->walker), &number, 1);
    return number;
}

/* ---- elements.c. Each of the first three returns this process's part of a checksum ---- */

/* Where an array's elements are in a file, and what is added to the seeds of their checksum. */
typedef struct Location {
    File *file; /* or null, for the checksum alone */
    int64_t offset;
    uint64_t seed;
} Location;

uint64_t write_share(Checkpoint *checkpoint, Location to, const ArrayShare *share);
uint64_t write_value(Checkpoint *checkpoint, Location to, Value *value);
/* If the share has no data, the elements are read only for the checksum. */
uint64_t read_share(Checkpoint *checkpoint, Location from, const ArrayShare *share);
/* Gives a new value memory, for read_share() to fill. */
ArrayShare adopt_value(Checkpoint *checkpoint, Value *value);

/* ---- identity.c ---- */

Identity identify_run(Checkpoint *checkpoint, Frame *root);
/* Throws an error that says what differs. */
void require_same_run(Checkpoint *checkpoint, const Identity *saved);
SavedValue saved_scalar(Arena *arena, const char *role, const char *name, Type type, Scalar scalar);

/* ---- items.c: the log of what the run's own plan has emitted ---- */

/* Makes it end where the index says, which is null for a run that starts at the beginning. */
void open_log(Checkpoint *checkpoint, const Index *index);
void log_item(Checkpoint *checkpoint, int result, const ArrayShare *item);
/* Emits again what the index counts. `streams` has the shape of each result's items, by result. */
void replay_items(Checkpoint *checkpoint, const Index *index, const lk_view *streams);

/* ---- save.c and resume.c ---- */

/* Starts the commit of a state, unless the run could not be resumed from where it is. That
 * `place` is a loop or an OP_SITE, in the innermost call. */
bool save_run(Checkpoint *checkpoint, const Node *place);
/* Walks the plan from the saved state to its end. Returns false if none has been saved. */
bool resume_run(Checkpoint *checkpoint);
