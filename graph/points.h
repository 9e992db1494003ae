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
    int32_t index[MAX_RANK];
} Point;

typedef struct Points {
    const Point *items; /* by row, each once */
    int count;
    const int *starts; /* the first of each 2^shift rows, from the first point's row on */
    int shift;
} Points;

/* What a patch or a probe does to one grid, as soon as its rows are made. */
typedef struct PointSet {
    const Step *step;
    int slot, made_slot; /* the grid's, in that step and in its maker */
    int row_axis;        /* that follows the domain's first */
    Points points;       /* the rounds of a loop mostly share them */
    Scalar *read;        /* by a probe, at each */
    Partial *added;      /* by a patch */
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

/* The patches and probes whose points have been sorted, while one graph runs. It starts as `{0}`
 * but for the arena. */
typedef struct KnownPoints {
    Arena *arena;
    LIST(struct Sorted *) patches;
    LIST(Sparse) probes;
    LIST(Record) emits; /* of the patch at hand */
} KnownPoints;

/* Takes a patch's emits, in cell order. The second comes after the last. */
void add_emit(void *known_points, Record record);
void end_emits(const Sparse *sparse, KnownPoints *known);

/* Lists a probe's reads, and makes room for what they find. The launch has memory for all but what
 * the members make. Throws if a cell fails. */
void find_reads(const Sparse *sparse, Launch launch, KnownPoints *known);
void fill_stand_in(const PointSet *set, const Window *window);

static inline int64_t point_row(const PointSet *set, int point) {
    return set->points.items[point].index[set->row_axis];
}

/* Applies a set to cells that its member has just made. Only their owner reads for a probe. Returns
 * false if a sum overflows. */
bool apply_point_set(const PointSet *set, const Step *member, const Window *window, lk_math math,
                     const Box *made, const Box *owned);
/* Does a STEP_UPDATE, or a STEP_SET_SLICE of one element. */
void update_element(const Step *step, lk_math math, char *element);
