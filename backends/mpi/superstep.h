/* A superstep is a piece of a group that needs one exchange of halos, and is the unit of work here.
 *
 * A rank's box is one tile of the piece (see graph/piece.h). Each member computes its halo round
 * the box too, so nothing more is exchanged until the piece ends, and the local backend is free to
 * tile it in time. */
#pragma once

#include "backends/mpi/domain.h"
#include "graph/piece.h"

typedef struct Superstep {
    Piece piece;
    Transfers *transfers; /* by step, from the piece's first; only its members have them */
    Split split;          /* of the largest domain; with no boxes if every rank runs all of it */
    unsigned cuts;
    bool in_one_pass; /* what passes between its members is to have no storage */
} Superstep;

/* Throws, on every rank, if the step cannot be split. */
Transfers transfers_for(Cluster *cluster, const Step *step);

/* Takes as many of a group's steps from `first` on as one exchange serves. That one is a member,
 * with these transfers, and does not sample. */
Superstep superstep_plan(Cluster *cluster, const Group *group, int first, Transfers transfers);

/* The furthest that the piece reads beyond a box, on an axis. */
int superstep_depth(const Superstep *superstep, int axis);
/* How an array that a member makes is split. */
Split superstep_split_of(Cluster *cluster, const Superstep *superstep, const Grid *grid);
/* The box of such an array that these cells write. */
Box grid_box(const Piece *piece, const Grid *grid, const Box *cells);

static inline const Transfers *member_transfers(const Superstep *superstep, const Member *member) {
    const Piece *piece = &superstep->piece;
    return &superstep->transfers[member->step - piece->graph->steps.items - piece->first];
}
