/* The elements that a group's patches and probes touch, such as a wave's sources and receivers.
 *
 * Neither kind needs the grid to know which those are. So a patch's kernel runs before the members,
 * into a log, whose entries are applied to cells as they are made. A probe's kernel is interpreted
 * once to list its reads, which are filled in likewise. Its machine code then runs on *stand-ins*:
 * arrays that hold only those elements, and so take only the pages of memory that they lie in. */
#pragma once

#include "graph/graph.h"
#include "ir/sink.h"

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

/* One patch or probe. */
typedef struct Sparse {
    Arena *arena;
    const Step *step;
    PointSet **sets; /* by slot; null for an array that no member makes */
} Sparse;

static inline bool is_sparse(const Step *step) {
    return step->role == ROLE_PATCH || step->role == ROLE_PROBE;
}

/* `sets` has each member's, by its place among the steps from `first` on. This adds the step's to
 * them. They have their points already, unless the step is a kernel's. */
Sparse add_point_sets(Arena *arena, const Graph *graph, int first, PointSets *sets,
                      const Step *step);
/* Finds them again. */
Sparse sparse_of(Arena *arena, const Graph *graph, int first, const PointSets *sets,
                 const Step *step);

/* Takes a patch's emits, in cell order. The second comes after the last. */
void add_emit(void *sparse, Record record);
void end_emits(const Sparse *sparse);

/* The probes whose reads have been listed, while one graph runs. */
typedef LIST(Sparse) KnownProbes;

/* Lists a probe's reads, and makes room for what they find. The launch has memory for all but what
 * the members make. Throws if a cell fails. */
void find_reads(const Sparse *sparse, Launch launch, const Graph *graph, KnownProbes *known);
void fill_stand_in(const PointSet *set, const Window *window);

/* Applies a set to cells that its member has just made. Only their owner reads for a probe. Returns
 * false if a sum overflows. */
bool apply_point_set(const PointSet *set, const Step *member, const Window *window, lk_math math,
                     const Box *made, const Box *owned);
/* Does a STEP_UPDATE, or a STEP_SET_SLICE of one element. */
void update_element(const Step *step, lk_math math, char *element);
