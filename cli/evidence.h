/* What a run had emitted when it failed or was stopped, kept as NAME.partial.npy and the like. */
#pragma once

#include "cli/outputs.h"

/* Comes once each process has written what it can. It brings the outputs' counts into agreement
 * with those of the others, and returns whether this is the process that keeps the files. */
typedef bool Agreement(Outputs *outputs);

/* For after a fault, which it leaves as it is but for saying what was kept. `agree` may be null. */
void evidence_keep(Outputs *outputs, const Options *options, Agreement *agree);
