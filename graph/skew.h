/* Skews a piece of a loose group, so that it can run in tiles that depend on each other. Such tiles
 * compute nothing twice, and update whole arrays in place.
 *
 * The piece's frame is the first two axes of its largest domain. Along each, every member's domain
 * is cut into slices, and each slice gets a time: the earliest that is no sooner than its own place
 * in the frame, than the writes that it reads, and than the reads of what it overwrites. So no cell
 * depends on one with a later time on either axis. A tile is a range of times on each axis, in
 * which the members run in order; it must follow the tiles that are no later on both.
 *
 * Only footprints decide this, so a piece may hold staggered and coarser grids, slabs and periodic
 * edges. A slice that needs the far side of the grid simply comes late. */
#pragma once

#include "graph/group.h"

enum { FRAME_AXES = 2 };

/* How a domain or an array is cut. Each index of a short leading axis, such as the two sides of an
 * absorbing layer, is a layer with slices of its own. */
typedef struct Slicing {
    int axis[FRAME_AXES]; /* NO_AXIS where it is all one slice */
    int64_t unit[FRAME_AXES];
    int count[FRAME_AXES];
    int layer_axis, layers;
} Slicing;

typedef struct SkewedMember {
    const Step *step;
    Slicing slicing;
    int *times[FRAME_AXES]; /* by layer, then by slice */
    Value **replaces;       /* by slot: the value whose storage an output takes over, or null */
    uint64_t met_slots;     /* a bit for each large array that it is the first to go through */
    /* Of the piece, up to this member. */
    int skew[FRAME_AXES];  /* how far the middle of the frame lags behind its place */
    int reach[FRAME_AXES]; /* the widest stencil, both sides together */
    bool is_independent;   /* no cell depends on one with another time on the second axis */
    bool waits_for_all;    /* some member needs all of a grid that an earlier one makes */
    double held_bytes, written_bytes;
    double spent_bytes; /* of those held: inputs that no later step reads, or writes over */
} SkewedMember;

/* What slices have been found to read, which the pieces of one graph share. It starts as `{0}`. */
typedef LIST(struct SliceReads *) KnownReads;

typedef struct Skew {
    const Graph *graph;
    int first, end; /* the steps that it has so far */
    int rank;
    int64_t extent[FRAME_AXES], cells; /* of the frame */
    int64_t lane_unit;                 /* the multiple at which a last axis is cut */
    bool updates_in_place;
    LIST(SkewedMember) members;
    LIST(struct Home *) homes;
    LIST(const Value *) pinned; /* that small steps read once the tiles have run */
    KnownReads *reads;
} Skew;

/* A piece with no steps yet, whose first is a member. Null if its domain is far smaller than those
 * that follow. It is in the graph's arena. */
Skew *skew_new(const Graph *graph, const Group *group, int first, int64_t lane_unit,
               bool updates_in_place, KnownReads *reads);
/* Adds the next member, and the small steps that follow it. Returns false if there is none. */
bool skew_extend(Skew *skew, const Group *group);

/* Some slices of a member's domain, from `first` up to `end` on each axis of the frame. */
Box slices_box(const SkewedMember *member, int layer, const int *first, const int *end);
