/* A team of invocations shares the rounds of one cell's loop, where that only adds up, takes
 * extremes or emits. So a row of a sparse matrix is read in order, and a few long cells fill the
 * GPU.
 *
 * Every member does what comes before the loop. Their variables are then combined in a fixed order,
 * and the first member does the rest. Where the cells' loops differ in length, one that is far too
 * long for its team is put off, and then taken by the whole workgroup. */
#pragma once

#include "backends/webgpu/wgsl/body.h"
#include "backends/webgpu/wgsl/shape.h"

enum { TEAM_BITS = 8, MOST_REDUCED = 4 };
_Static_assert(1 << TEAM_BITS == GROUP_SIZE, "the largest team is a workgroup");

typedef struct Team {
    const Node *loop; /* null if the kernel has none that can be shared */
    int count;
    const Node *variables[MOST_REDUCED];
    Op ops[MOST_REDUCED]; /* that combine them */
    bool is_ragged;       /* the loop's bounds differ from cell to cell */
    const Array *walked;  /* a parameter of which it reads neighbours in turn, or null */
    bool reads_across;    /* it has a read in which neighbouring cells take neighbours */
} Team;

Team find_team(Arena *arena, const Function *kernel);

/* Between these, `number` is that of a cell, which the middle one writes. All must reach them. */
void team_begin(Body *body, Teams teams);
void team_write_cell(Body *body);
void team_end(Body *body);
