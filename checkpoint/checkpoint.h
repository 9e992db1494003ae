/* Saves a run now and then, and resumes it from what was saved.
 *
 * A run is saved before a round of a loop, once all steps before that have run. What is saved is
 * the plan's own state, so any backend can go on from it, on any number of threads or ranks. */
#pragma once

#include "checkpoint/options.h"
#include "plan/saver.h"

typedef struct Checkpoint Checkpoint;

/* For one execution. It touches no file until the walk begins. Null when memory runs out. */
Checkpoint *checkpoint_new(Error *error, CheckpointOptions options);
Saver *checkpoint_saver(Checkpoint *checkpoint);
bool checkpoint_has_resumed(const Checkpoint *checkpoint);
/* The share of the work that earlier runs had done. */
double checkpoint_progress(const Checkpoint *checkpoint);
/* Whether the execution was cancelled because it had been saved on request. */
bool checkpoint_has_suspended(const Checkpoint *checkpoint);

/* As the execution ends. No other run can take the checkpoint until it is freed. */
void checkpoint_close(Checkpoint *checkpoint);
/* Both free it, and it may be null. The first leaves a failure in the error. */
lk_status checkpoint_remove(Checkpoint *checkpoint);
void checkpoint_free(Checkpoint *checkpoint);
