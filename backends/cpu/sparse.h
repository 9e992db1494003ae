/* A piece's patches and probes, such as a wave's sources and receivers.
 *
 * Neither kind needs the grid to know which elements it touches. So a patch's kernel runs before
 * the tiles, into a log, and each tile applies the entries that fall in its rows. A probe's kernel
 * is interpreted once to list its reads, which the tiles fill in. It then runs on arrays that hold
 * only those elements, and so take only the pages of memory that they lie in. */
#pragma once

#include "backends/cpu/executor.h"
#include "graph/group.h"

/* An element of a grid. */
typedef struct Point {
    int64_t row; /* on the domain's first axis */
    int64_t index[MAX_RANK];
    Partial partial; /* what a patch adds */
    int order;
} Point;

typedef LIST(Point) PointList;

/* What a patch or a probe does to one grid, as soon as its rows are made. */
typedef struct PointSet {
    const Step *step;
    int slot, made_slot; /* the grid's, in that step and in its maker */
    int row_axis;
    PointList points; /* by row, each once; probes that read alike share them */
    Scalar *read;     /* by a probe, at each */
} PointSet;

typedef LIST(PointSet) PointSets;

/* Before the tiles of the steps from `first` up to `end` run: finds the sets of each member, by its
 * place among those steps, and gives the probes' outputs their storage. */
PointSets *find_points(Executor *executor, const Graph *graph, int first, int end);
/* Applies a member's sets to cells that it has just made. Only their owner reads for a probe.
 * Returns false if a sum overflows. */
bool apply_points(const PointSets *sets, const Step *member, const Window *windows, lk_math math,
                  const Box *made, const Box *owned);
/* After the tiles: computes the probes' outputs. */
void finish_probes(Executor *executor, const Graph *graph, int first, int end,
                   const PointSets *sets);

/* The rows from the first that has a point up to the last, on the domain's first axis. */
typedef struct PointRows {
    int64_t low, high;
} PointRows;

PointRows point_rows(const PointSets *sets);

static inline bool has_points(PointRows rows, int64_t low, int64_t high) {
    return low < rows.high && rows.low < high;
}
