/* Fetches a tile's next rows from memory a little at a time, while its members work in cache.
 * This is for rows that are cut. Along whole ones, a kernel looks ahead by itself. */
#pragma once

#include "backends/cpu/tiling.h"

typedef struct Prefetcher {
    const TiledPiece *tiled;
    const Window *wholes; /* by grid */
    const Box *owned;
    int64_t front, lines; /* the cache lines to fetch at a time */
    int grid;
    Box box; /* of that grid's elements */
    int64_t row[MAX_RANK];
    const char *next, *end; /* in that row */
} Prefetcher;

/* For what a tile will read once it has advanced from `front`. */
Prefetcher prefetcher_new(const TiledPiece *tiled, const Window *wholes, const Box *owned,
                          int64_t front);
/* Does one member's share. */
void prefetch_some(Prefetcher *prefetcher);
