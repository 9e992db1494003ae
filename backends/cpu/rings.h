/* Where a tile's ring buffers lie in a worker's workspace. */
#pragma once

#include "backends/cpu/tiling.h"

typedef struct RingLayout {
    const Grid *model;
    int64_t offset, bytes; /* in the workspace */
    int64_t pitch[MAX_RANK];
    int64_t rows;
    int oldest; /* see Ring */
} RingLayout;

/* Returns one for each ring, and sets `*bytes` to the room for all. */
RingLayout *lay_out_rings(Executor *executor, const TiledPiece *tiled, int64_t *bytes);

/* Whether halos go on past the ends of this axis of the domain. */
bool halo_unwraps(const TiledPiece *tiled, int axis);

/* A ring's window for a tile, in coordinates that go on past the ends. It holds no rows yet. */
Window ring_window(const TiledPiece *tiled, const RingLayout *ring, char *workspace,
                   const Box *owned);

/* The row that lies at the start of a ring's memory, with the front where it is. */
static inline int64_t ring_first_row(const RingLayout *ring, int64_t front) {
    return ring->rows ? round_down(front + ring->oldest, ring->rows) : 0;
}
