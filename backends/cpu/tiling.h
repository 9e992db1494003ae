/* Sizes groups: how deep each piece is, and how large its tiles are. */
#pragma once

#include "backends/cpu/wavefront.h"

typedef struct Tiling {
    int64_t size[MAX_RANK]; /* of a tile */
    int64_t cuts[MAX_RANK];
    int advance; /* rows of axis 0 at a time */
    int shares;
    double cycles; /* for each cell of the region */
} Tiling;

/* ---- tiling.c ---- */

Tiling choose_tiling(const Executor *executor, const Wavefront *front);
/* A cell's cycles, if each step ran by itself. */
double untiled_cycles(const Executor *executor, const Wavefront *front);
const char *why_no_gain(const Executor *executor, const Wavefront *front);

/* ---- depth.c ---- */

typedef struct TiledPiece {
    const Wavefront *front;
    Tiling tiling;
} TiledPiece;

/* A piece of the group from step `first`, or null if that step is better run by itself. */
const TiledPiece *choose_piece(Executor *executor, const Group *group, int first);
/* The input whose storage a grid that outlives the piece takes over, or -1. */
int grid_to_replace(const Executor *executor, const TiledPiece *tiled, int index);
/* The time of the best such pieces up to step `end`, as a share of their steps' one by one. */
double overlapped_share(Executor *executor, const Group *group, int first, int end);
/* It lasts until the next call. */
KnownTiling *known_tiling(Executor *executor, const Step *step);
/* Fills in the kernels and steps of a note on a piece, and adds it. */
void note_tiled(Executor *executor, Note note, const Graph *graph, int first, int end);
