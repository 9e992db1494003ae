#include "backends/cpu/rings.h"

#include <string.h>

/* Columns on each side of a ring's rows, for boxes that are rounded out to whole vectors. Their
 * reads go further, into the rows beside them or the ring's guard. */
enum { SLACK = 64, GUARD_BYTES = 4096 };

/* Whether a ring holds only a tile's part of this axis of the domain. */
static bool is_partial(const TiledPiece *tiled, const Grid *grid, int axis) {
    const Piece *piece = &tiled->front->piece;
    bool is_part = piece->region.low[axis] != 0 || piece->region.high[axis] != piece->extent[axis];
    return (axis == 0 || tiled->tiling.cuts[axis] > 1 || is_part) &&
           !(axis == piece->rank - 1 && has_short_rows(piece, grid));
}

bool halo_unwraps(const TiledPiece *tiled, int axis) {
    const Piece *piece = &tiled->front->piece;
    if (piece->region.low[axis] < 0 || piece->region.high[axis] > piece->extent[axis])
        return true;
    bool is_held_whole = (axis > 0 || piece->rank == 1) && tiled->tiling.cuts[axis] == 1 &&
                         piece->region.high[axis] - piece->region.low[axis] == piece->extent[axis];
    return piece->wraps[axis] && !is_held_whole;
}

static RingLayout lay_out_ring(const Executor *executor, const TiledPiece *tiled,
                               const Ring *ring) {
    const Piece *piece = &tiled->front->piece;
    const Grid *grid = &piece->grids.items[ring->first_grid];
    const Value *value = grid->value;
    RingLayout layout = {grid, .oldest = ring->oldest};
    int last = piece->rank - 1;
    int64_t bytes = type_size(value->type);
    for (int place = value->rank - 1; place >= 0; place--) {
        int axis = memory_axis(value->rank, value->planes, place), along = last;
        while (along >= 0 && grid->axis[along] != axis)
            along--;
        bool is_dense = along < 0 || (along == last && has_short_rows(piece, grid));
        int64_t count = is_dense ? value->extent[axis] : piece->extent[along];
        if (along == 0 && last > 0)
            count = layout.rows = tiled->tiling.advance + ring->newest - ring->oldest;
        else if (along >= 0 && is_partial(tiled, grid, along))
            count = tiled->tiling.size[along] + piece->halo.low[along] + piece->halo.high[along] +
                    (along == last ? 3 * SLACK : 0);
        layout.pitch[axis] = bytes;
        bytes *= count;
        if (!is_dense && place > 0)
            bytes = is_enabled(executor, LK_PADDING) ? padded_pitch(bytes)
                                                     : round_up(bytes, CACHE_LINE);
    }
    layout.bytes = bytes;
    return layout;
}

RingLayout *lay_out_rings(Executor *executor, const TiledPiece *tiled, int64_t *bytes) {
    const Wavefront *front = tiled->front;
    RingLayout *rings = NEW_ARRAY(&executor->arena, RingLayout, front->rings.count);
    *bytes = 0;
    for (int i = 0; i < front->rings.count; i++) {
        rings[i] = lay_out_ring(executor, tiled, &front->rings.items[i]);
        int64_t guard = GUARD_BYTES + 5 * CACHE_LINE +
                        2 * SLACK * grid_cell_bytes(&front->piece, rings[i].model);
        rings[i].offset = *bytes += round_up(guard, CACHE_LINE);
        *bytes += round_up(rings[i].bytes + guard, CACHE_LINE);
    }
    return rings;
}

Window ring_window(const TiledPiece *tiled, const RingLayout *ring, char *workspace,
                   const Box *owned) {
    const Piece *piece = &tiled->front->piece;
    const Grid *grid = ring->model;
    int last = piece->rank - 1;
    Window window = {.origin = (uintptr_t)workspace + (uintptr_t)ring->offset,
                     .fold_axis = grid->axis[0],
                     .fold_bytes = ring->rows * ring->pitch[grid->axis[0]]};
    window.begin = window.origin;
    window.end = window.begin + (uintptr_t)ring->bytes;
    memcpy(window.pitch, ring->pitch, sizeof window.pitch);
    for (int along = 0; along <= last; along++) {
        int axis = grid->axis[along];
        window.unwrapped |= (int64_t)halo_unwraps(tiled, along) << axis;
        if ((along == 0 && last > 0) || !is_partial(tiled, grid, along))
            continue;
        int64_t lowest = owned->low[along] - piece->halo.low[along];
        lowest = along == last ? round_down(lowest, SLACK) - SLACK : lowest;
        window.origin -= (uintptr_t)(lowest * ring->pitch[axis]);
        if (axis == memory_axis(grid->value->rank, grid->value->planes, grid->value->rank - 1))
            window.first_column = lowest;
    }
    return window;
}
