/* Runs a piece's patches and probes: see graph/points.h. */
#pragma once

#include "backends/cpu/executor.h"
#include "graph/points.h"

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
