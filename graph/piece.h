/* A piece of a group: the arrays that pass through its members, and the halo that each member must
 * compute round a tile so that the later ones find all that they read. */
#pragma once

#include "graph/group.h"

/* Beyond a tile's own cells, on each axis of the domain. */
typedef struct Halo {
    int low[MAX_RANK], high[MAX_RANK];
} Halo;

/* An array that a piece reads or makes. */
typedef struct Grid {
    Value *value;                  /* its latest, if it is patched on the way */
    int axis[MAX_RANK];            /* that follows each of the domain's, or NO_AXIS */
    int maker;                     /* the member that writes it, or -1 if it is an input */
    int first_reader, last_reader; /* members, or -1 */
    bool outlives;                 /* it is made here, and wanted afterwards */
    Halo halo;
} Grid;

typedef struct Member {
    const Step *step;
    int *grids; /* by slot; -1 for a scalar */
    Halo halo;
} Member;

typedef struct Piece {
    const Graph *graph;
    int first, end; /* its steps */
    int rank;
    LIST(Member) members;
    LIST(Grid) grids;
    Box region;               /* the cells whose outputs are wanted */
    int64_t extent[MAX_RANK]; /* the largest of its domains' */
    bool wraps[MAX_RANK];     /* a member reads another's output round this axis */
    bool is_whole[MAX_RANK];  /* no tile can be cut on this axis */
    bool repeats;             /* some kernel comes twice */
    Halo halo;                /* the widest of the members' */
} Piece;

/* `first` and `end` are as for piece_end(). */
Piece piece_of(Arena *arena, const Graph *graph, int first, int end);

/* The grid that a value is, or was before a patch; or -1. */
int piece_grid(const Piece *piece, const Value *value);
/* How a member reads an input along an axis of the domain. */
Reach member_reach(const Piece *piece, const Member *member, int slot, int cell_axis);
/* The bytes that a grid has for one cell, or 0 if it does not span the domain. */
int64_t grid_cell_bytes(const Piece *piece, const Grid *grid);
/* Of its inputs, and the grids that outlive it. */
int64_t piece_bytes(const Piece *piece);
