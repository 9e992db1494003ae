/* Cuts a graph into groups, for every backend.
 *
 * A group's members are kernel steps on nearly the same domain. Each reads what the others make
 * only near its own index on the first axis. So the domain can be cut along that axis into tiles,
 * each of which runs all the members, given a halo. Small steps between them have other roles.
 *
 * A backend runs a group in pieces as deep as suit it. graph/piece.h gives a piece's halos. */
#pragma once

#include "graph/graph.h"

enum {
    MOST_STAGGER = 4, /* by which members' domains may differ in an extent that is cut */
    WIDEST_HALO = 64  /* of one read */
};

/* With `is_forced`, steps of any modest size count as small. With `coarsens`, a restriction to half
 * the grid may be a group's last member. */
void find_groups(Graph *graph, bool is_forced, bool coarsens);
/* A copy of the graph with loose groups, whose members may have any domains and read each other
 * anywhere. Only tiles that depend on each other can run those: see graph/skew.h. */
Graph *with_loose_groups(const Graph *graph, bool is_forced);

/* The output of a member that a value is, with any patches since. The step is -1 if it is none of
 * those from step `first` on. */
typedef struct Maker {
    int step, slot;
} Maker;
Maker maker_of(const Graph *graph, int first, const Value *value);

/* The slot of the array that a patch changes. */
int patched_slot(const Step *patch);

/* How a member reads an axis of an input, from where its cell lies in the group's domain. */
Reach reach_in_group(const Step *step, int slot, int axis, int cell_axis);
/* How a step reads an array that a member makes, along one axis of their domains. */
Reach reach_of_made(const Graph *graph, const Step *step, int slot, Maker maker, int cell_axis);

/* Where a piece of a group ends, that starts with a member and has at most `*members`. It sets that
 * to how many it has. */
int piece_end(const Graph *graph, const Group *group, int first, int *members);
