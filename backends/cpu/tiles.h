/* Runs a piece, tile by tile. See backends/cpu/wavefront.h. */
#pragma once

#include "backends/cpu/tiling.h"

/* Gives the piece's outputs their storage, and adds its tasks: its tiles, what merges their sums,
 * and its patches and probes. */
void schedule_tiles(Executor *executor, const TiledPiece *tiled);
