/* A piece's patches and probes, such as a wave's sources and receivers.
 *
 * Neither kind needs the grid to know which elements it touches. So a patch's kernel runs before
 * the tiles, into a log, and each tile applies the entries that fall in its rows. A probe's kernel
 * is interpreted twice: first to list its reads, which the tiles then fill in, and again with
 * those. */
#pragma once

#include "backends/cpu/executor.h"
#include "graph/piece.h"

/* An element of a grid. */
typedef struct Point {
    int64_t row; /* on the domain's first axis */
    int64_t index[MAX_RANK];
    Partial partial; /* what a patch adds, or what a probe has read */
    int order;
} Point;

typedef LIST(Point) PointList;

/* What a patch or a probe does to one grid, as soon as its rows are made. */
typedef struct PointSet {
    const Step *step;
    int slot;
    PointList points; /* by row */
} PointSet;

typedef LIST(PointSet) PointSets;

/* Before the tiles run: finds the points of each grid. */
PointSets *find_points(Executor *executor, const Piece *piece);
/* Applies a set to the cells of a box that a member has just made. Only their owner reads for a
 * probe. Returns false if a sum overflows. */
bool apply_points(const PointSet *set, const Piece *piece, const Grid *grid, const Window *window,
                  const Box *made, const Box *owned);
/* After the tiles: computes the probes' outputs. */
void finish_probes(Executor *executor, const Piece *piece, PointSets *sets);
