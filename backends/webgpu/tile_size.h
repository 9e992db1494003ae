/* Chooses the layout and depth of a chain's tiles, by the prices in graph/cost.h. */
#pragma once

#include "backends/webgpu/launcher.h"
#include "backends/webgpu/wgsl/tile.h"

typedef struct TileChoice {
    TileLayout layout;
    int depth;      /* the rounds in a loop's dispatch, or the planes that a stream's tile keeps */
    double seconds; /* for a round; infinite if no tile fits */
} TileChoice;

/* A loop's rounds are those that there are to do. The run's options may force the choice. */
TileChoice choose_tiles(Launcher *launcher, const ChainRun *run);
/* The same for one layout. */
TileChoice choose_depth(Launcher *launcher, const ChainRun *run, TileLayout layout);
/* A round of the chain, with each step on its own. */
double untiled_seconds(Launcher *launcher, const ChainRun *run);

/* Returns the number of tiles, which is zero if the rim would leave nothing. */
int64_t lay_out_tiles(const ChainRun *run, const TileLayout *layout, int depth, TileFields *fields);
/* Whether a loop's tiles need no rim, and so can take any number of rounds. */
bool tiles_are_whole(const Chain *chain, const TileLayout *layout);
