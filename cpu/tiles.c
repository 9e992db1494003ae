/* Runs a chain, tile by tile. See cpu/chain.h. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/chain.h"

/* Columns on each side of a ring's rows, for boxes that are rounded out to whole vectors. Their
 * reads go further, into the rows beside them or the ring's guard. */
enum { SLACK = 64, GUARD_BYTES = 4096 };

typedef struct RingLayout {
    int64_t offset, bytes; /* in the workspace */
    int64_t pitch[MAX_RANK];
    int64_t rows;
    bool is_whole_row; /* the last axis of the domain is short, and stored as an array's is */
} RingLayout;

typedef struct Tiles {
    Task task;
    const Chain *chain;
    RingLayout *rings;
    Sink *sinks;
    int64_t windows_at, locals_at; /* in the workspace */
    bool streams, prefetches;
    bool unrolls[MAX_RANK]; /* margins go on past the ends of this axis */
} Tiles;

/* One tile, as a worker sweeps it. */
typedef struct Tile {
    const Tiles *tiles;
    Worker *worker;
    Box owned;
    Window *rings;   /* where each is now, in coordinates that go on past the ends */
    Window *windows; /* of the call under way */
    Launch launch;
} Tile;

/* ---- Rings ---- */

static bool is_cut(const Tiles *tiles, int axis) {
    return axis == 0 || tiles->chain->tiling.cuts[axis] > 1;
}

static int64_t lowest_stored(const Tile *tile, const RingLayout *ring, int axis) {
    const Chain *chain = tile->tiles->chain;
    if (!is_cut(tile->tiles, axis) || (axis == chain->rank - 1 && ring->is_whole_row))
        return 0;
    int64_t lowest = tile->owned.low[axis] - chain->margin.low[axis];
    return axis == chain->rank - 1 ? round_down(lowest, SLACK) - SLACK : lowest;
}

static RingLayout lay_out_ring(const Executor *executor, const Tiles *tiles, const Ring *ring) {
    const Chain *chain = tiles->chain;
    const Value *model = ring->model;
    int last = chain->rank - 1;
    RingLayout layout = {.is_whole_row = last > 0 && model->rank == chain->rank &&
                                         model->extent[last] < SHORT_ROW};
    int64_t bytes = type_size(model->type);
    for (int axis = model->rank - 1; axis >= 0; axis--) {
        int64_t count = axis > last || (axis == last && layout.is_whole_row) ? model->extent[axis]
                                                                             : chain->extent[axis];
        if (axis <= last && is_cut(tiles, axis) && !(axis == last && layout.is_whole_row))
            count = chain->tiling.size[axis] + chain->margin.low[axis] + chain->margin.high[axis] +
                    (axis == last ? 3 * SLACK : 0);
        if (axis == 0 && last > 0)
            count = layout.rows = chain->tiling.advance + ring->newest - ring->oldest;
        layout.pitch[axis] = bytes;
        bytes *= count;
        if (axis <= last && axis > 0 && !(axis == last && layout.is_whole_row))
            bytes = is_enabled(executor, LK_PADDING) ? padded_pitch(bytes)
                                                     : round_up(bytes, CACHE_LINE);
    }
    layout.bytes = bytes;
    return layout;
}

/* Points a ring's window at the rows that are in use with the front where it is. */
static void turn_ring(Tile *tile, int index, int64_t front) {
    const Chain *chain = tile->tiles->chain;
    const RingLayout *ring = &tile->tiles->rings[index];
    Window *window = &tile->rings[index];
    uintptr_t start = (uintptr_t)tile->worker->workspace + (uintptr_t)ring->offset;
    window->begin = window->origin = start;
    window->end = start + (uintptr_t)ring->bytes;
    for (int axis = chain->rank > 1; axis < chain->rank; axis++)
        window->origin -= (uintptr_t)(lowest_stored(tile, ring, axis) * ring->pitch[axis]);
    if (chain->rank == 1)
        return;
    int64_t first_row = round_down(front + chain->rings.items[index].oldest, ring->rows);
    window->origin -= (uintptr_t)(first_row * ring->pitch[0]);
    window->fold_row = first_row + ring->rows;
}

static void start_ring(Tile *tile, int index) {
    const Tiles *tiles = tile->tiles;
    const RingLayout *ring = &tiles->rings[index];
    int last = tiles->chain->rank - 1;
    Window *window = &tile->rings[index];
    *window = (Window){.fold_bytes = ring->rows * ring->pitch[0]};
    memcpy(window->pitch, ring->pitch, sizeof window->pitch);
    if (tiles->chain->rings.items[index].model->rank == last + 1)
        window->first_column = lowest_stored(tile, ring, last);
    for (int axis = 0; axis <= last; axis++)
        window->unwrapped |= (int64_t)tiles->unrolls[axis] << axis;
}

/* ---- One member, over some rows ---- */

static Box overlap_of(Box a, const Box *b, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        a.low[axis] = most(a.low[axis], b->low[axis]);
        a.high[axis] = least(a.high[axis], b->high[axis]);
    }
    return a;
}

static void copy_box(const Window *to, const Window *from, const Box *box, int rank, int64_t *index,
                     int axis, int64_t bytes) {
    for (index[axis] = box->low[axis]; index[axis] < box->high[axis]; index[axis]++) {
        if (axis == rank - 1) {
            memcpy(window_element(to, rank, index), window_element(from, rank, index),
                   (size_t)((box->high[axis] - box->low[axis]) * bytes));
            return;
        }
        copy_box(to, from, box, rank, index, axis + 1, bytes);
    }
}

/* Adds what sparse steps add to a member's new cells, and copies out those that are wanted. */
static bool finish_box(const Tile *tile, const Member *member, const Box *made,
                       const int64_t *shift) {
    const Chain *chain = tile->tiles->chain;
    const Step *step = member->step;
    Box owned = tile->owned; /* which passes the ends only where a rank's part does */
    for (int axis = 0; axis < chain->rank; axis++) {
        owned.low[axis] -= shift[axis];
        owned.high[axis] -= shift[axis];
    }
    owned = overlap_of(*made, &owned, chain->rank);
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Track *track =
            member->tracks[slot] >= 0 ? &chain->tracks.items[member->tracks[slot]] : NULL;
        FOR_EACH (touch, member->touches)
            if (touch->track == member->tracks[slot] &&
                !touch_box(touch, chain->rank, &tile->windows[slot], made, &owned))
                return false;
        if (!track || !track->is_kept || track->ring < 0 || !box_cells(&owned, chain->rank))
            continue;
        Window whole = track->whole;
        whole.origin += (uintptr_t)(shift[0] * whole.pitch[0]);
        copy_box(&whole, &tile->windows[slot], &owned, chain->rank, (int64_t[MAX_RANK]){0}, 0,
                 cell_bytes(chain, track->value));
    }
    return true;
}

/* The window for a box whose cells stand for those `shift` further on, past the ends. */
static void shift_window(Window *window, int rank, int array_rank, const int64_t *shift) {
    for (int axis = 0; axis < rank && axis < array_rank; axis++)
        if (window->unwrapped >> axis & 1)
            window->origin += (uintptr_t)(shift[axis] * window->pitch[axis]);
    window->fold_row -= shift[0];
    if (array_rank == rank && window->unwrapped >> (rank - 1) & 1)
        window->first_column -= shift[rank - 1];
}

static bool run_piece(Tile *tile, const Member *member, const Box *box, const int64_t *shift,
                      bool is_shifted) {
    const Chain *chain = tile->tiles->chain;
    const Step *step = member->step;
    int last = chain->rank - 1;
    bool is_direct = true, in_rings = true, meets_input = false,
         finishes = member->touches.count > 0;
    for (int slot = 0; slot < step->count; slot++) {
        const Track *track =
            member->tracks[slot] >= 0 ? &chain->tracks.items[member->tracks[slot]] : NULL;
        Window *window = &tile->windows[slot];
        if (!track)
            continue;
        *window = track->ring >= 0 ? tile->rings[track->ring] : track->whole;
        memcpy(window->extent, track->value->extent, sizeof window->extent);
        if (is_shifted)
            shift_window(window, chain->rank, track->value->rank, shift);
        meets_input |= track->is_swept && &chain->members.items[track->first_read] == member;
        is_direct &= slot < step->input_count || track->ring < 0;
        in_rings &= slot < step->input_count || track->ring >= 0;
        finishes |= slot >= step->input_count && track->ring >= 0 && track->is_kept;
    }
    Launch *launch = &tile->launch;
    launch->box = *box;
    launch->scalars = step->binding->scalars;
    launch->prefetching = meets_input && tile->tiles->prefetches && chain->tiling.cuts[last] == 1;
    launch->streaming = tile->tiles->streams && is_direct && !finishes;
    /* Whole vectors cost less than masked ones, but a rank has no inputs past its part. */
    if (in_rings && member->code->is_total && !(step->part && last == 0)) {
        launch->box.low[last] &= -member->code->lanes;
        launch->box.high[last] =
            least((box->high[last] + member->code->lanes - 1) & -member->code->lanes,
                  step->binding->domain.high[last]);
    }
    return run_box(tile->worker, step, member->code, launch) &&
           (!finishes || finish_box(tile, member, box, shift));
}

/* Cuts a box that may go past the ends into pieces that each lie within one turn. */
static bool run_pieces(Tile *tile, const Member *member, Box box, int64_t *shift, int axis,
                       bool is_shifted) {
    const Chain *chain = tile->tiles->chain;
    while (axis < chain->rank && box.low[axis] >= 0 && box.high[axis] <= chain->extent[axis])
        shift[axis++] = 0;
    if (axis == chain->rank)
        return run_piece(tile, member, &box, shift, is_shifted);
    int64_t extent = chain->extent[axis];
    for (int64_t turn = round_down(box.low[axis], extent); turn < box.high[axis]; turn += extent) {
        Box piece = box;
        piece.low[axis] = most(box.low[axis] - turn, 0);
        piece.high[axis] = least(box.high[axis] - turn, extent);
        shift[axis] = turn;
        if (!run_pieces(tile, member, piece, shift, axis + 1, is_shifted || turn))
            return false;
    }
    return true;
}

static bool advance_member(Tile *tile, const Member *member, int64_t front) {
    const Chain *chain = tile->tiles->chain;
    Box box = {0};
    for (int axis = 0; axis < chain->rank; axis++) {
        box.low[axis] = tile->owned.low[axis] - member->margin.low[axis];
        box.high[axis] = tile->owned.high[axis] + member->margin.high[axis];
        if (axis == 0 && chain->rank > 1) {
            box.low[0] = most(box.low[0], front + member->ahead);
            box.high[0] = least(box.high[0], front + member->ahead + chain->tiling.advance);
        }
        if (axis == 0 && member->step->part) {
            box.low[0] = most(box.low[0], member->step->part->rows.first);
            box.high[0] = least(box.high[0], member->step->part->rows.end);
        } else if (!tile->tiles->unrolls[axis]) {
            box.low[axis] = most(box.low[axis], 0);
            box.high[axis] = least(box.high[axis], member->step->binding->domain.high[axis]);
        }
        if (box.low[axis] >= box.high[axis])
            return true;
    }
    return run_pieces(tile, member, box, (int64_t[MAX_RANK]){0}, 0, false);
}

/* ---- Tiles ---- */

static Box owned_box(const Chain *chain, int item) {
    Box box = {0};
    for (int axis = chain->rank - 1; axis >= 0; axis--) {
        box.low[axis] =
            chain->region.low[axis] + item % chain->tiling.cuts[axis] * chain->tiling.size[axis];
        box.high[axis] = least(box.low[axis] + chain->tiling.size[axis], chain->region.high[axis]);
        item /= (int)chain->tiling.cuts[axis];
    }
    return box;
}

static bool run_tile(const Task *task, int item, Worker *worker) {
    const Tiles *tiles = (const Tiles *)task;
    const Chain *chain = tiles->chain;
    Window *windows = (Window *)(worker->workspace + tiles->windows_at);
    Tile tile = {tiles,
                 worker,
                 owned_box(chain, item),
                 windows,
                 windows + chain->rings.count,
                 .launch = {.windows = windows + chain->rings.count,
                            .sinks = tiles->sinks
                                         ? &tiles->sinks[(ptrdiff_t)item * task->step->count]
                                         : NULL,
                            .stop = worker->executor->stop,
                            .workspace = worker->workspace + tiles->locals_at}};
    int64_t lead = 0, advance = chain->rank > 1 ? chain->tiling.advance : chain->tiling.size[0];
    FOR_EACH (member, chain->members)
        lead = chain->rank > 1
                   ? round_up(most(lead, member->ahead + member->margin.low[0]), advance)
                   : 0;
    for (int ring = 0; ring < chain->rings.count; ring++)
        start_ring(&tile, ring);

    bool succeeded = true;
    for (int64_t front = tile.owned.low[0] - lead; succeeded && front < tile.owned.high[0];
         front += advance) {
        for (int ring = 0; ring < chain->rings.count; ring++)
            turn_ring(&tile, ring, front);
        Prefetcher prefetcher = tiles->prefetches && chain->tiling.cuts[chain->rank - 1] > 1
                                    ? prefetcher_new(chain, &tile.owned, front)
                                    : (Prefetcher){0};
        FOR_EACH (member, chain->members) {
            prefetch_some(&prefetcher);
            succeeded = succeeded && advance_member(&tile, member, front);
        }
        succeeded = succeeded && !atomic_load_explicit(tile.launch.stop, memory_order_relaxed);
    }
    if (tiles->streams)
        finish_streaming();
    return succeeded;
}

Sink *add_tiles(Executor *executor, const Chain *chain, bool streams, int *count) {
    const Step *last = chain->members.items[chain->members.count - 1].step;
    Tiles *tiles = NEW(&executor->arena, Tiles);
    *tiles = (Tiles){{run_tile, .step = last},
                     chain,
                     NEW_ARRAY(&executor->arena, RingLayout, chain->rings.count),
                     .streams = streams,
                     .prefetches = should_prefetch(executor, bytes_in_memory(chain))};
    *count = (int)shape_elements(chain->tiling.cuts, chain->rank);
    tiles->sinks = new_sinks(executor, last, *count);
    tiles->task.can_repeat = !tiles->sinks && chain->members.count == chain->end - chain->first;
    for (int axis = 0; axis < chain->rank; axis++)
        tiles->unrolls[axis] = chain->wraps[axis] && is_cut(tiles, axis);
    tiles->unrolls[0] |= chain->region.low[0] < 0 || chain->region.high[0] > chain->extent[0];

    int64_t bytes = 0, local_bytes = 0, slots = 0;
    for (int ring = 0; ring < chain->rings.count; ring++) {
        int64_t guard = GUARD_BYTES + 5 * CACHE_LINE +
                        2 * SLACK * cell_bytes(chain, chain->rings.items[ring].model);
        tiles->rings[ring] = lay_out_ring(executor, tiles, &chain->rings.items[ring]);
        tiles->rings[ring].offset = bytes += round_up(guard, CACHE_LINE);
        bytes += round_up(tiles->rings[ring].bytes + guard, CACHE_LINE);
    }
    FOR_EACH (member, chain->members) {
        local_bytes = most(local_bytes, capped_product(member->step->binding->local_bytes,
                                                       member->code->group_cells));
        slots = most(slots, member->step->count);
    }
    tiles->windows_at = bytes;
    tiles->locals_at =
        round_up(bytes + (int64_t)sizeof(Window) * (chain->rings.count + slots), CACHE_LINE);
    add_task(executor, &tiles->task,
             (Pass){*count, .shares = (int)least(*count, chain->tiling.shares)},
             tiles->locals_at + local_bytes);
    return tiles->sinks;
}
