/* Finds the reads where each lane goes along a row or block of its own. A few elements from every
 * lane's row, loaded together and transposed, then serve in place of as many gathers. */
#pragma once

#include "ir/idioms/origins.h"
#include "simd/lanes.h"

enum { PIECE_BYTES = 16, MOST_IN_PIECE = 4 }; /* loaded from one row at a time */

typedef struct RowRead {
    /* A loop that moves the read on by one element a round, and its counter. */
    const Node *loop, *counter;
    /* That loop is short in text and runs alike in all lanes, so it can be unrolled by pieces. */
    bool is_steady;
    /* Or else, as unrolling leaves them, the reads of one piece. The first of them does all. */
    const Node *piece[MOST_IN_PIECE];
    bool follows;
} RowRead;

/* By node id, for an interior version. Null if there are none. */
RowRead *find_row_reads(Arena *arena, const Lanes *lanes);

/* Whether the rows of a group read neighbours in each lane's row, as in `a[x, y]`. One piece then
 * serves several of them. */
bool is_turned_read(const Lanes *lanes, const Node *load);

/* Whether a loop is short in text and runs alike in all lanes, so that it can be unrolled. */
bool loop_is_steady(const Origins *origins, const Lanes *lanes, const Node *loop, int most_nodes);
/* Whether a value can be worked out for any round without running the loop. */
bool is_foreseeable(const Origins *origins, const Node *value, const Node *loop);
