/* How one tile runs a piece of a group, so that what passes between its members stays in cache.
 * Time tiling and fusion are both this.
 *
 * Tiles overlap. Each works out, in scratch of its own, all that its part of the piece's outputs
 * depends on, so tiles never wait for each other. A tile is swept along axis 0 as a wavefront:
 * every member advances a few rows in turn, each a little behind the one before. So the scratch is
 * only a ring buffer of rows, and arrays that do not live at the same time share one. */
#pragma once

#include "backends/cpu/executor.h"
#include "graph/piece.h"

/* Rows are counted from the front. */
typedef struct MemberRows {
    const Code *code;
    int ahead;
} MemberRows;

typedef struct GridRows {
    int ring;          /* or -1: it is read from, or written to, its whole array */
    int oldest;        /* the first row that a reader still needs */
    int oldest_before; /* that its maker needs of the grid which it updates in place */
    int newest;        /* of an input: the last row that is read, from the front's last */
    bool is_swept;     /* an input that comes from memory, row by row as the front advances */
} GridRows;

typedef struct Ring {
    int first_grid, last_grid; /* to use it */
    int newest, oldest;        /* the rows in use, before the front advances */
} Ring;

typedef struct Wavefront {
    Piece piece;
    MemberRows *members;
    GridRows *grids;
    LIST(Ring) rings;
} Wavefront;

/* It is in the executor's arena. */
Wavefront *wavefront_of(Executor *executor, int first, int end);

/* Whether a grid's rows are so short that a ring must hold them whole, as an array does. */
bool has_short_rows(const Piece *piece, const Grid *grid);
