#include "backends/cpu/prefetch.h"

#include "base/numbers.h"

/* The elements of an input that will be new to a tile after its next advance. */
static Box next_rows(const Prefetcher *prefetcher, int index) {
    const Wavefront *front = prefetcher->tiled->front;
    const Grid *grid = &front->piece.grids.items[index];
    int64_t advance = prefetcher->tiled->tiling.advance;
    Box box = {0};
    for (int axis = 0; axis < grid->value->rank && front->grids[index].is_swept; axis++)
        box.high[axis] = grid->value->extent[axis];
    for (int along = 0; along < front->piece.rank && front->grids[index].is_swept; along++) {
        int64_t low = prefetcher->owned->low[along] - grid->halo.low[along];
        int64_t high = prefetcher->owned->high[along] + grid->halo.high[along];
        if (along == 0) {
            low = most(low, prefetcher->front + advance + front->grids[index].newest);
            high = least(high, prefetcher->front + 2 * advance + front->grids[index].newest);
        }
        box.low[grid->axis[along]] = most(low, 0);
        box.high[grid->axis[along]] = least(high, box.high[grid->axis[along]]);
    }
    return box;
}

/* Returns false if no input is left. */
static bool start_grid(Prefetcher *prefetcher) {
    const Piece *piece = &prefetcher->tiled->front->piece;
    while (++prefetcher->grid < piece->grids.count) {
        prefetcher->box = next_rows(prefetcher, prefetcher->grid);
        for (int axis = 0; axis < MAX_RANK; axis++)
            prefetcher->row[axis] = prefetcher->box.low[axis];
        if (box_cells(&prefetcher->box, piece->grids.items[prefetcher->grid].value->rank))
            return true;
    }
    return false;
}

/* Counts on through the axes that lie outside the rows. Returns false past the last row. */
static bool next_row(Prefetcher *prefetcher) {
    const Piece *piece = &prefetcher->tiled->front->piece;
    const Grid *grid = &piece->grids.items[prefetcher->grid];
    int row_axis = grid->axis[piece->rank - 1];
    for (int axis = grid->value->rank - 1; axis >= 0; axis--) {
        if (grid->value->planes ? axis == row_axis : axis >= row_axis)
            continue;
        if (++prefetcher->row[axis] < prefetcher->box.high[axis])
            return true;
        prefetcher->row[axis] = prefetcher->box.low[axis];
    }
    return false;
}

static bool start_row(Prefetcher *prefetcher) {
    if ((prefetcher->grid < 0 || !next_row(prefetcher)) && !start_grid(prefetcher))
        return false;
    const Piece *piece = &prefetcher->tiled->front->piece;
    const Grid *grid = &piece->grids.items[prefetcher->grid];
    const Window *window = &prefetcher->wholes[prefetcher->grid];
    int along = grid->axis[piece->rank - 1];
    prefetcher->next = window_element(window, grid->value->rank, prefetcher->row);
    prefetcher->end =
        prefetcher->next +
        (prefetcher->box.high[along] - prefetcher->box.low[along]) * window->pitch[along];
    return true;
}

Prefetcher prefetcher_new(const TiledPiece *tiled, const Window *wholes, const Box *owned,
                          int64_t front) {
    const Piece *piece = &tiled->front->piece;
    Prefetcher prefetcher = {tiled, wholes, owned, front, .grid = -1};
    int64_t bytes = 0;
    for (int i = 0; i < piece->grids.count; i++) {
        const Value *value = piece->grids.items[i].value;
        Box box = next_rows(&prefetcher, i);
        bytes += box_cells(&box, value->rank) * type_size(value->type);
    }
    prefetcher.lines = ceiling_divide(bytes, (int64_t)CACHE_LINE * piece->members.count);
    return prefetcher;
}

void prefetch_some(Prefetcher *prefetcher) {
    for (int64_t line = 0; line < prefetcher->lines; line++) {
        if (prefetcher->next >= prefetcher->end && !start_row(prefetcher)) {
            prefetcher->lines = 0;
            return;
        }
        __builtin_prefetch(prefetcher->next, 0, 2);
        prefetcher->next += CACHE_LINE;
    }
}
