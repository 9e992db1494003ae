/* The command's side of --checkpoint. Without that option, none of these does anything. */
#pragma once

#include "cli/job.h"

/* Comes before any output is opened. Refuses a checkpoint that shares a file with one. */
bool checkpoint_prepare(const Options *options);
/* Removes the unfinished outputs of killed runs. It may come only while this run has the
 * checkpoint, and comes before an item is written, so that the disk never holds many copies of
 * those. */
void checkpoint_sweep(void);
/* Comes once the outputs are in place, so that a kill at any moment leaves one or the other. It
 * removes the checkpoint if the command has succeeded. */
void checkpoint_finish(const Job *job);
