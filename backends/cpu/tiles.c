#include "backends/cpu/tiles.h"

#include <string.h>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/rings.h"
#include "backends/cpu/sparse.h"
#include "backends/cpu/streaming.h"
#include "base/numbers.h"
#include "ir/access.h"

/* What all tiles know of a member. */
typedef struct MemberRun {
    const Member *member;
    const Code *code;
    int ahead;
    int first_window; /* of its own, among a tile's */
    Sink *sinks;      /* a row for each tile, or null */
    bool finishes;    /* there is more to do with all the cells that it makes */
    PointRows points; /* or with some */
    bool streams;
    uint64_t prefetches; /* see Launch */
    bool rounds_out;     /* its boxes, to whole vectors, which cost less than masked ones */
} MemberRun;

typedef struct Tiles {
    Task task;
    const TiledPiece *tiled;
    const Piece *piece;
    MemberRun *members;
    RingLayout *rings;
    Window *wholes;    /* by grid: of an input, or of one that outlives the piece */
    PointSets *points; /* by step */
    int window_count;
    int *window_rings;             /* the ring that each of a tile's windows is on, or -1 */
    int64_t windows_at, locals_at; /* in the workspace */
    bool streams;
    LIST(int) fetched; /* the grids whose next rows are asked for early */
    bool unwraps[MAX_RANK];
} Tiles;

/* A ring in one tile. */
typedef struct RingTurn {
    uintptr_t base; /* its origin, if its first row were row 0 */
    uintptr_t origin;
    int64_t fold_row;
} RingTurn;

/* A member in one tile. It has all that most calls need, since the rest has left the first cache by
 * the member's next turn. */
typedef struct MemberTurn {
    Launch launch; /* whose box is rounded out */
    Box box;       /* all of its cells; or none */
    const Code *code;
    int ahead, slots;
    PointRows points;
    bool is_plain; /* there is nothing to do but run the launch, on rows that are inside and have no
                      points */
} MemberTurn;

/* One tile, as a worker sweeps it. */
typedef struct Tile {
    const Tiles *tiles;
    Worker *worker;
    int number;
    Box owned;
    Window *windows; /* each member's, by slot; and room for one member's, shifted */
    RingTurn *turns;
    MemberTurn *members;
    Launch launch;
} Tile;

/* ---- One member, over some rows ---- */

/* Copies a box of cells, with all their components. */
static void copy_cells(const Piece *piece, const Grid *grid, const Window *to, const Window *from,
                       const Box *cells, bool streams) {
    const Value *value = grid->value;
    int row_axis = grid->axis[piece->rank - 1];
    Box box = {0};
    for (int axis = 0; axis < value->rank; axis++)
        box.high[axis] = axis < row_axis || value->planes ? value->extent[axis] : 1;
    for (int along = 0; along < piece->rank; along++) {
        box.low[grid->axis[along]] = cells->low[along];
        box.high[grid->axis[along]] = cells->high[along];
    }
    int64_t bytes = (box.high[row_axis] - box.low[row_axis]) * from->pitch[row_axis];
    box.high[row_axis] = box.low[row_axis] + 1;
    Box at = box;
    for (int axis = 0; axis >= 0;) {
        (streams ? copy_streaming : memcpy)(window_element(to, value->rank, at.low),
                                            window_element(from, value->rank, at.low),
                                            (size_t)bytes);
        for (axis = value->rank - 1; axis >= 0 && ++at.low[axis] == box.high[axis]; axis--)
            at.low[axis] = box.low[axis];
    }
}

static const PointSets *points_of(const Tiles *tiles, const Member *member) {
    return &tiles->points[member->step - tiles->piece->graph->steps.items - tiles->piece->first];
}

/* Applies patches and probes to a member's new cells, and copies out those that are wanted. */
static bool finish_box(const Tile *tile, const Member *member, const Box *made, const Box *owned,
                       const int64_t *shift) {
    const Tiles *tiles = tile->tiles;
    const Piece *piece = tiles->piece;
    if (!apply_points(points_of(tiles, member), member->step, tile->launch.windows,
                      piece->graph->math, made, owned))
        return false;
    for (int slot = member->step->input_count; slot < member->step->count; slot++) {
        int index = member->grids[slot];
        if (index < 0)
            continue;
        const Grid *grid = &piece->grids.items[index];
        const Window *window = &tile->launch.windows[slot];
        const Part *part = member->step->part;
        if (part && part->finish && !part->finish(part->context, slot, window, made, owned))
            return false;
        if (!grid->outlives || tiles->tiled->front->grids[index].ring < 0 ||
            !box_cells(owned, piece->rank))
            continue;
        Window whole = shifted_window(member->step, slot, tiles->wholes[index], shift);
        copy_cells(piece, grid, &whole, window, owned, tiles->streams);
    }
    return true;
}

/* The windows for a box whose cells stand for those `shift` further on, past the ends. */
static Window *shifted_windows(const Tile *tile, const MemberRun *run, const int64_t *shift) {
    const Piece *piece = tile->tiles->piece;
    Window *windows = tile->windows + tile->tiles->window_count;
    for (int slot = 0; slot < run->member->step->count; slot++) {
        Window *window = &windows[slot];
        *window = tile->windows[run->first_window + slot];
        window->fold_row -= shift[0];
        for (int along = 0; along < piece->rank && window->unwrapped; along++) {
            const Grid *grid = &piece->grids.items[run->member->grids[slot]];
            int axis = grid->axis[along];
            if (axis == NO_AXIS || !(window->unwrapped >> axis & 1))
                continue;
            window->origin += (uintptr_t)(shift[along] * window->pitch[axis]);
            if (axis == memory_axis(grid->value->rank, grid->value->planes, grid->value->rank - 1))
                window->first_column -= shift[along];
        }
    }
    return windows;
}

static bool run_cells(Tile *tile, const MemberRun *run, const Box *box) {
    tile->launch.box = *box;
    return run_box(tile->worker, run->member->step, run->code, &tile->launch);
}

/* Only the cells that a tile owns count towards a sum. Those of its halo emit to spare sinks. */
static bool run_collecting(Tile *tile, const MemberRun *run, Box rest, const Box *owned) {
    const Step *step = run->member->step;
    int rank = tile->tiles->piece->rank;
    Sink *sinks = &run->sinks[(ptrdiff_t)tile->number * step->count];
    tile->launch.sinks = sinks;
    bool owns_some = box_cells(owned, rank) > 0;
    if (owns_some && !run_cells(tile, run, owned))
        return false;
    if (box_cells(owned, rank) == box_cells(&rest, rank))
        return true;
    Sink spare[most(step->count, 1)];
    ExactSum unused = {0};
    for (int slot = step->input_count; slot < step->count; slot++)
        spare[slot] = (Sink){sinks[slot].collector, .exact = &unused};
    tile->launch.sinks = spare;
    bool succeeded = owns_some || run_cells(tile, run, &rest);
    for (int axis = 0; axis < rank && owns_some; axis++) {
        Box below = rest, above = rest;
        below.high[axis] = rest.low[axis] = owned->low[axis];
        above.low[axis] = rest.high[axis] = owned->high[axis];
        succeeded &= !box_cells(&below, rank) || run_cells(tile, run, &below);
        succeeded &= !box_cells(&above, rank) || run_cells(tile, run, &above);
    }
    tile->launch.sinks = NULL;
    return succeeded;
}

static void aim_launch(Launch *launch, const MemberRun *run, const Box *box) {
    const Binding *binding = run->member->step->binding;
    int64_t lanes = run->code->lanes;
    launch->scalars = binding->scalars;
    launch->prefetching = run->prefetches;
    launch->streaming = run->streams;
    launch->box = *box;
    if (!run->rounds_out)
        return;
    int last = (int)most(binding->kernel->rank - 1, 0);
    launch->box.low[last] &= -lanes;
    launch->box.high[last] =
        least((box->high[last] + lanes - 1) & -lanes, binding->domain.high[last]);
}

/* The cells of a restriction that lie in a box of the finer grid. */
static bool run_coarse(Tile *tile, const MemberRun *run, Box box) {
    const Step *step = run->member->step;
    int rank = tile->tiles->piece->rank;
    for (int axis = 0; axis < rank; axis++) {
        if (step->halved >> axis & 1) {
            box.low[axis] = ceiling_divide(box.low[axis], 2);
            box.high[axis] = ceiling_divide(box.high[axis], 2);
        }
    }
    box = box_overlap(box, &step->binding->domain, rank);
    tile->launch.windows = tile->windows + run->first_window;
    aim_launch(&tile->launch, run, &box);
    return !box_cells(&box, rank) || run_box(tile->worker, step, run->code, &tile->launch);
}

/* `shift` is null for a box that lies within the domain as it is. */
static bool run_turn(Tile *tile, const MemberRun *run, const Box *box, const int64_t *shift) {
    static const int64_t no_shift[MAX_RANK];
    const Step *step = run->member->step;
    int rank = tile->tiles->piece->rank;
    Launch *launch = &tile->launch;
    launch->windows = shift ? shifted_windows(tile, run, shift) : tile->windows + run->first_window;
    aim_launch(launch, run, box);
    if (!run->sinks && !run->finishes && !has_points(run->points, box->low[0], box->high[0]))
        return run_box(tile->worker, step, run->code, launch);

    shift = shift ? shift : no_shift;
    Box owned = tile->owned; /* which passes the ends only where a rank's part does */
    for (int axis = 0; axis < rank; axis++) {
        owned.low[axis] -= shift[axis];
        owned.high[axis] -= shift[axis];
    }
    owned = box_overlap(*box, &owned, rank);
    Box counted = owned;
    for (int axis = 0; step->part && axis < rank; axis++) {
        counted.low[axis] = most(owned.low[axis], step->part->counted.low[axis] - shift[axis]);
        counted.high[axis] = least(owned.high[axis], step->part->counted.high[axis] - shift[axis]);
    }
    return (run->sinks ? run_collecting(tile, run, *box, &counted)
                       : run_box(tile->worker, step, run->code, launch)) &&
           finish_box(tile, run->member, box, &owned, shift);
}

/* Cuts a box that may go past the ends into boxes that each lie within one turn. */
static bool run_turns(Tile *tile, const MemberRun *run, const Box *box, int64_t *shift, int axis,
                      bool is_shifted) {
    const Piece *piece = tile->tiles->piece;
    while (axis < piece->rank && box->low[axis] >= 0 && box->high[axis] <= piece->extent[axis])
        shift[axis++] = 0;
    if (axis == piece->rank)
        return run_turn(tile, run, box, is_shifted ? shift : NULL);
    int64_t extent = piece->extent[axis];
    for (int64_t turn = round_down(box->low[axis], extent); turn < box->high[axis];
         turn += extent) {
        Box within = *box;
        within.low[axis] = most(box->low[axis] - turn, 0);
        within.high[axis] = least(box->high[axis] - turn, extent);
        shift[axis] = turn;
        if (!run_turns(tile, run, &within, shift, axis + 1, is_shifted || turn))
            return false;
    }
    return true;
}

static bool advance_member(Tile *tile, int index, int64_t front, int64_t advance) {
    const Tiles *tiles = tile->tiles;
    MemberTurn *turn = &tile->members[index];
    int64_t low = most(turn->box.low[0], front + turn->ahead);
    int64_t high = least(turn->box.high[0], front + turn->ahead + advance);
    if (low >= high)
        return true;
    Window *windows = turn->launch.windows;
    const int *rings = tiles->window_rings + (windows - tile->windows);
    for (int slot = 0; slot < turn->slots; slot++) {
        if (rings[slot] < 0)
            continue;
        windows[slot].origin = tile->turns[rings[slot]].origin;
        windows[slot].fold_row = tile->turns[rings[slot]].fold_row;
    }
    if (turn->is_plain && low >= 0 && high <= tiles->piece->extent[0] &&
        !has_points(turn->points, low, high)) {
        turn->launch.box.low[0] = low;
        turn->launch.box.high[0] = high;
        return code_run(turn->code, &turn->launch);
    }
    Box box = turn->box;
    int64_t shift[MAX_RANK];
    if (tiles->piece->rank > 1) {
        box.low[0] = low;
        box.high[0] = high;
    }
    tile->launch.pace = turn->launch.pace;
    const MemberRun *run = &tiles->members[index];
    return run->member->step->halved ? run_coarse(tile, run, box)
                                     : run_turns(tile, run, &box, shift, 0, false);
}

/* ---- Tiles ---- */

static Box owned_box(const TiledPiece *tiled, int item) {
    const Piece *piece = &tiled->front->piece;
    const Tiling *tiling = &tiled->tiling;
    Box box = {0};
    for (int axis = piece->rank - 1; axis >= 0; axis--) {
        box.low[axis] = piece->region.low[axis] + item % tiling->cuts[axis] * tiling->size[axis];
        box.high[axis] = least(box.low[axis] + tiling->size[axis], piece->region.high[axis]);
        item /= (int)tiling->cuts[axis];
    }
    return box;
}

static void open_windows(Tile *tile) {
    const Tiles *tiles = tile->tiles;
    const Wavefront *front = tiles->tiled->front;
    Window *window = tile->windows;
    FOR_EACH (member, tiles->piece->members) {
        for (int slot = 0; slot < member->step->count; slot++, window++) {
            int grid = member->grids[slot], ring = grid < 0 ? -1 : front->grids[grid].ring;
            if (ring < 0) {
                *window = grid < 0 ? (Window){0} : tiles->wholes[grid];
                continue;
            }
            *window = ring_window(tiles->tiled, &tiles->rings[ring], tile->worker->workspace,
                                  &tile->owned);
            memcpy(window->extent, member->step->values[slot]->extent, sizeof window->extent);
            tile->turns[ring].base = window->origin;
        }
    }
}

static MemberTurn open_member(const Tile *tile, const MemberRun *run) {
    const Piece *piece = tile->tiles->piece;
    const Member *member = run->member;
    const Step *step = member->step;
    MemberTurn turn = {tile->launch,
                       .code = run->code,
                       piece->rank > 1 ? run->ahead : 0,
                       step->count,
                       run->points,
                       piece->rank > 1 && !run->sinks && !run->finishes && !step->halved &&
                           !tile->worker->executor->observer};
    Box *box = &turn.box;
    for (int axis = 0; axis < piece->rank; axis++) {
        box->low[axis] = tile->owned.low[axis] - member->halo.low[axis];
        box->high[axis] = tile->owned.high[axis] + member->halo.high[axis];
        if (step->part && step->part->cut >> axis & 1) {
            box->low[axis] = most(box->low[axis], step->part->box.low[axis]);
            box->high[axis] = least(box->high[axis], step->part->box.high[axis]);
        } else if (!tile->tiles->unwraps[axis] && !step->halved) {
            box->low[axis] = most(box->low[axis], 0);
            box->high[axis] = least(box->high[axis], step->binding->domain.high[axis]);
        }
        turn.is_plain &=
            axis == 0 || (box->low[axis] >= 0 && box->high[axis] <= piece->extent[axis]);
    }
    if (!box_cells(box, piece->rank))
        *box = (Box){0};
    turn.launch.windows = tile->windows + run->first_window;
    aim_launch(&turn.launch, run, box);
    return turn;
}

static void turn_rings(Tile *tile, int64_t front) {
    for (int i = 0; i < tile->tiles->tiled->front->rings.count; i++) {
        const RingLayout *ring = &tile->tiles->rings[i];
        int64_t first_row = ring_first_row(ring, front);
        tile->turns[i].origin =
            tile->turns[i].base - (uintptr_t)(first_row * ring->pitch[ring->model->axis[0]]);
        tile->turns[i].fold_row = first_row + ring->rows;
    }
}

/* The elements of a whole array that a tile first touches with its front at its own first row. */
static Box new_elements(const Tile *tile, int index) {
    const Wavefront *front = tile->tiles->tiled->front;
    const Grid *grid = &front->piece.grids.items[index];
    Box box = value_box(grid->value);
    Halo halo = grid->maker < 0 ? grid->halo : (Halo){0};
    for (int along = 1; along < front->piece.rank; along++) {
        box.low[grid->axis[along]] = tile->owned.low[along] - halo.low[along];
        box.high[grid->axis[along]] = tile->owned.high[along] + halo.high[along];
    }
    int rows = grid->axis[0];
    box.low[rows] = tile->owned.low[0] + (grid->maker < 0 ? front->grids[index].newest
                                                          : front->members[grid->maker].ahead);
    box.high[rows] = box.low[rows] + tile->tiles->tiled->tiling.advance;
    return box;
}

static void start_prefetches(Tile *tile, Prefetcher *prefetcher) {
    const Tiles *tiles = tile->tiles;
    const Piece *piece = tiles->piece;
    prefetcher->count = 0;
    FOR_EACH (index, tiles->fetched) {
        const Grid *grid = &piece->grids.items[*index];
        prefetcher_add(prefetcher, grid->value, &tiles->wholes[*index], new_elements(tile, *index),
                       grid->axis[0]);
    }
    double cycles = 0, bytes = prefetcher_bytes(prefetcher);
    for (int i = 0; bytes && i < piece->members.count; i++) {
        Box cells = tile->members[i].box;
        cells.high[0] = cells.low[0] + tiles->tiled->tiling.advance;
        cycles += spare_cycles(piece->members.items[i].step, tile->members[i].code) *
                  (double)box_cells(&cells, piece->rank);
    }
    for (int i = 0; bytes && i < piece->members.count; i++)
        tile->members[i].launch.pace =
            pace_for(piece->members.items[i].step, tile->members[i].code, bytes, cycles);
}

static bool run_tile(const Task *task, int item, Worker *worker) {
    const Tiles *tiles = (const Tiles *)task;
    const Piece *piece = tiles->piece;
    const Tiling *tiling = &tiles->tiled->tiling;
    MemberTurn *members = (MemberTurn *)(worker->workspace + tiles->windows_at);
    RingTurn *turns = (RingTurn *)(members + piece->members.count);
    Prefetcher prefetcher;
    Tile tile = {tiles,
                 worker,
                 item,
                 owned_box(tiles->tiled, item),
                 (Window *)(turns + tiles->tiled->front->rings.count),
                 turns,
                 members,
                 .launch = {.stop = worker->executor->stop,
                            .workspace = worker->workspace + tiles->locals_at,
                            .upcoming = &prefetcher.upcoming}};
    int64_t lead = 0, advance = piece->rank > 1 ? tiling->advance : tiling->size[0];
    for (int i = 0; i < piece->members.count && piece->rank > 1; i++)
        lead = round_up(most(lead, tiles->members[i].ahead + piece->members.items[i].halo.low[0]),
                        advance);
    open_windows(&tile);
    for (int i = 0; i < piece->members.count; i++)
        members[i] = open_member(&tile, &tiles->members[i]);
    start_prefetches(&tile, &prefetcher);

    bool succeeded = true;
    for (int64_t front = tile.owned.low[0] - lead; succeeded && front < tile.owned.high[0];
         front += advance) {
        turn_rings(&tile, front);
        prefetcher_aim(&prefetcher, (front - tile.owned.low[0]) / advance + 1);
        for (int i = 0; i < piece->members.count && succeeded; i++) {
            succeeded = piece->rank > 1 ? advance_member(&tile, i, front, advance)
                                        : advance_member(&tile, i, members[i].box.low[0],
                                                         box_length(&members[i].box, 0));
        }
        succeeded = succeeded && !atomic_load_explicit(tile.launch.stop, memory_order_relaxed);
    }
    if (tiles->streams)
        finish_streaming();
    return succeeded;
}

/* ---- Scheduling ---- */

static void place_grids(Executor *executor, Tiles *tiles) {
    const Piece *piece = tiles->piece;
    int64_t bytes = piece_bytes(piece);
    tiles->wholes = NEW_ARRAY(&executor->arena, Window, piece->grids.count);
    tiles->streams = outgrows_caches(executor, bytes);
    for (int i = 0; i < piece->grids.count; i++) {
        const Grid *grid = &piece->grids.items[i];
        if (grid->maker < 0)
            tiles->wholes[i] = window_of(grid->value);
        if (!grid->outlives)
            continue;
        int replaced = grid_to_replace(executor, tiles->tiled, i);
        tiles->wholes[i] =
            replaced < 0 ? place_value(executor, grid->value)
                         : take_over(executor, grid->value, piece->grids.items[replaced].value);
    }
}

/* Whether nothing that is left over in its rings can make a member fail or run long. */
static bool ignores_leftovers(Executor *executor, const Wavefront *front, int index) {
    const Member *member = &front->piece.members.items[index];
    const Function *kernel = member->step->binding->kernel;
    uint64_t rings = 0;
    for (int slot = 0; slot < member->step->input_count; slot++)
        rings |= (uint64_t)(front->grids[member->grids[slot]].ring >= 0) << slot;
    return front->members[index].code->is_total ||
           (!kernel_collects(kernel) && is_oblivious_to(&executor->arena, kernel, rings));
}

static MemberRun run_of_member(Executor *executor, const Tiles *tiles, int index, int tile_count) {
    const Wavefront *front = tiles->tiled->front;
    const Member *member = &tiles->piece->members.items[index];
    const Step *step = member->step;
    int last = tiles->piece->rank - 1;
    MemberRun run = {member,
                     front->members[index].code,
                     front->members[index].ahead,
                     tiles->window_count,
                     new_sinks(executor, step, tile_count),
                     .points = point_rows(points_of(tiles, member))};
    bool looks_ahead =
        run.code->is_light && tiles->fetched.count && tiles->tiled->tiling.cuts[last] == 1;
    bool is_direct = true, in_rings = true;
    for (int slot = 0; slot < step->count; slot++) {
        int at = member->grids[slot];
        const Grid *grid = at < 0 ? NULL : &tiles->piece->grids.items[at];
        if (grid && front->grids[at].is_swept && grid->first_reader == index && looks_ahead)
            run.prefetches |= UINT64_C(1) << slot;
        if (!grid || slot < step->input_count)
            continue;
        bool in_ring = front->grids[at].ring >= 0;
        is_direct &= !in_ring && should_stream(executor, grid->value, INT64_MAX);
        in_rings &= in_ring;
        run.finishes |= (in_ring && grid->outlives) || (step->part && step->part->finish);
    }
    run.streams =
        uses(executor, LK_STREAMING_STORES,
             tiles->streams && is_direct && !run.finishes && !points_of(tiles, member)->count);
    /* A rank has no inputs past its part. */
    run.rounds_out = in_rings && ignores_leftovers(executor, front, index) &&
                     !(step->part && step->part->cut >> last & 1);
    return run;
}

static void choose_prefetches(Executor *executor, Tiles *tiles) {
    const Piece *piece = tiles->piece;
    if (piece->rank == 1 || !should_prefetch(executor, piece_bytes(piece)))
        return;
    for (int i = 0; i < piece->grids.count; i++) {
        const Grid *grid = &piece->grids.items[i];
        if (grid->outlives ? !tiles->streams && !piece->members.items[grid->maker].step->halved &&
                                 grid_cell_bytes(piece, grid)
                           : tiles->tiled->front->grids[i].is_swept)
            PUSH(&executor->arena, tiles->fetched, i);
    }
}

void schedule_tiles(Executor *executor, const TiledPiece *tiled) {
    const Piece *piece = &tiled->front->piece;
    Tiles *tiles = NEW(&executor->arena, Tiles);
    *tiles = (Tiles){
        {run_tile, piece->members.items[0].step, piece->members.count == piece->end - piece->first},
        tiled,
        piece,
        .members = NEW_ARRAY(&executor->arena, MemberRun, piece->members.count)};
    for (int axis = 0; axis < piece->rank; axis++)
        tiles->unwraps[axis] = halo_unwraps(tiled, axis);
    place_grids(executor, tiles);
    choose_prefetches(executor, tiles);
    tiles->points = find_points(executor, piece->graph, piece->first, piece->end);
    tiles->rings = lay_out_rings(executor, tiled, &tiles->windows_at);

    int count = (int)shape_elements(tiled->tiling.cuts, piece->rank), most_slots = 0;
    int64_t local_bytes = 0;
    for (int i = 0; i < piece->members.count; i++) {
        const MemberRun *run = &tiles->members[i];
        const Step *step = piece->members.items[i].step;
        tiles->members[i] = run_of_member(executor, tiles, i, count);
        tiles->task.can_repeat &= !run->sinks;
        tiles->window_count += step->count;
        most_slots = (int)most(most_slots, step->count);
        local_bytes =
            most(local_bytes, capped_product(step->binding->local_bytes, run->code->group_cells));
    }
    int *ring = tiles->window_rings = NEW_ARRAY(&executor->arena, int, tiles->window_count);
    FOR_EACH (member, piece->members)
        for (int slot = 0; slot < member->step->count; slot++)
            *ring++ = member->grids[slot] < 0 ? -1 : tiled->front->grids[member->grids[slot]].ring;
    tiles->locals_at =
        round_up(tiles->windows_at + (int64_t)sizeof(MemberTurn) * piece->members.count +
                     (int64_t)sizeof(RingTurn) * tiled->front->rings.count +
                     (int64_t)sizeof(Window) * (tiles->window_count + most_slots),
                 CACHE_LINE);
    add_task(executor, &tiles->task,
             (Pass){count, .shares = (int)least(count, tiled->tiling.shares)},
             tiles->locals_at + local_bytes);

    for (int i = 0; i < piece->members.count; i++) {
        const Step *step = piece->members.items[i].step;
        if (tiles->members[i].sinks)
            schedule_merges(executor, step, (int)(step - piece->graph->steps.items),
                            tiles->members[i].sinks, count, 1, NULL);
    }
    finish_probes(executor, piece->graph, piece->first, piece->end, tiles->points);
}
