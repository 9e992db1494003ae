/* Chooses how large a piece's tiles are, and prices it, from a model of the caches.
 *
 * A cell costs its arithmetic, times the overlap of the tiles, plus the bytes that it moves to and
 * from each level of memory. The constants are rough; the choice is not sensitive to them. */
#include "backends/cpu/tiling.h"

#include <math.h>
#include <string.h>

#include "backends/cpu/prefetch.h"
#include "base/numbers.h"

static const double MEMBER_CYCLES = 1500; /* to plan a step as part of a piece */
static const double ROW_END_CELLS = 64;   /* what rounding a cut row out to whole vectors adds */
static const double CACHE_FILL[] = {0.7, 0.95, 1.3}; /* of the second cache, that tiles try */
static const double LAST_CACHE_FILL = 0.45;

enum { NARROWEST_TILE = 256, ROW_UNIT = 64, CELLS_PER_CALL = 2048 };

/* How many of these threads can run at one time. */
static int running(const Executor *executor, int threads) {
    return (int)least(threads, executor->processor.cores);
}

/* A piece's needs, for each cell of its region. */
typedef struct Needs {
    double cells, compute, spare;
    double passed_bytes; /* read and written by all members */
    double reread_bytes; /* the same, if no row stays in cache until a stencil comes back to it */
    double input_bytes, kept_bytes;
    double copied_bytes;        /* that are kept, but are first made in a ring */
    double member_column_bytes; /* the most that one member touches, for each cell of the section */
    double column_bytes;        /* live at one time, for each cell of a tile's cross-section */
    double ring_bytes;          /* for each cell of one row in all rings */
    int group_rows;             /* of the last member's code */
    bool has_block_sum;
    double overlap[MAX_RANK]; /* the members' mean halos, both sides together */
} Needs;

static double bytes_per_cell(const Piece *piece, const Value *value, double cells) {
    return fmin((double)value_bytes(value) / cells, value->rank < piece->rank ? 0 : INFINITY);
}

static Needs needs_of(const Wavefront *front, int advance) {
    const Piece *piece = &front->piece;
    Needs needs = {.cells = (double)box_cells(&piece->region, piece->rank)};
    for (int i = 0; i < piece->members.count; i++) {
        const Member *member = &piece->members.items[i];
        double share = fmin((double)step_cells(member->step) / needs.cells, 1);
        needs.compute += share * cell_cycles(member->step, front->members[i].code);
        needs.spare += share * spare_cycles(member->step, front->members[i].code);
        needs.group_rows = front->members[i].code->group_rows;
        needs.has_block_sum |= has_block_sum(member->step->binding->kernel);
        for (int axis = 0; axis < piece->rank; axis++)
            needs.overlap[axis] +=
                (double)(member->halo.low[axis] + member->halo.high[axis]) / piece->members.count;
        double touched = 0;
        for (int slot = 0; slot < member->step->count; slot++) {
            double bytes = bytes_per_cell(piece, member->step->values[slot], needs.cells);
            Reach reach = slot < member->step->input_count ? member_reach(piece, member, slot, 0)
                                                           : (Reach){0};
            needs.passed_bytes += bytes;
            touched += bytes * (1 + (double)reach.high - reach.low);
        }
        needs.reread_bytes += touched;
        needs.member_column_bytes = fmax(needs.member_column_bytes, touched);
    }
    for (int i = 0; i < piece->grids.count; i++) {
        const Grid *grid = &piece->grids.items[i];
        double bytes = bytes_per_cell(piece, grid->value, needs.cells);
        needs.input_bytes += grid->maker < 0 ? bytes : 0;
        needs.kept_bytes += grid->outlives ? bytes : 0;
        needs.copied_bytes += grid->outlives && front->grids[i].ring >= 0 ? bytes : 0;
        if (grid->maker < 0)
            needs.column_bytes +=
                bytes * (2 * advance + 2 + front->members[grid->first_reader].ahead -
                         front->members[grid->last_reader].ahead);
    }
    FOR_EACH (ring, front->rings) {
        double bytes = (double)grid_cell_bytes(piece, &piece->grids.items[ring->first_grid]);
        needs.ring_bytes += bytes;
        needs.column_bytes +=
            bytes * (piece->rank == 1 ? 1 : advance + ring->newest - ring->oldest);
    }
    return needs;
}

static int64_t region_extent(const Piece *piece, int axis) {
    return piece->region.high[axis] - piece->region.low[axis];
}

/* The multiple at which an axis may be cut. */
static int64_t unit_of(const Executor *executor, const Piece *piece, const Needs *needs, int axis) {
    int last = piece->rank - 1;
    if (piece->is_whole[axis] ||
        (axis == last && piece->wraps[axis] && row_is_short(piece->extent[axis])))
        return most(piece->extent[axis], 1);
    if (axis < last)
        return axis == last - 1 && !forced_tile(executor, 1) ? needs->group_rows : 1;
    return needs->has_block_sum ? SUM_BLOCK : forced_tile(executor, 0) ? 1 : ROW_UNIT;
}

static void cut(const Executor *executor, const Piece *piece, const Needs *needs, Tiling *tiling,
                int axis, int64_t size) {
    int64_t extent = most(region_extent(piece, axis), 1),
            forced = forced_tile(executor, piece->rank - 1 - axis);
    size = forced ? forced : ceiling_divide(extent, ceiling_divide(extent, most(size, 1)));
    tiling->size[axis] = round_up(size, unit_of(executor, piece, needs, axis));
    tiling->cuts[axis] = ceiling_divide(extent, tiling->size[axis]);
    tiling->size[axis] = least(tiling->size[axis], extent);
}

static double with_halo(const Piece *piece, const Tiling *tiling, int axis) {
    return (double)(tiling->size[axis] +
                    (tiling->cuts[axis] > 1 ? piece->halo.low[axis] + piece->halo.high[axis] : 0));
}

/* Cuts the first axis for whole rounds of tiles: several, if the overlap allows it. */
static void cut_for_shares(const Executor *executor, const Piece *piece, const Needs *needs,
                           Tiling *tiling) {
    int64_t across = shape_elements(tiling->cuts + 1, piece->rank - 1), cuts = tiling->cuts[0];
    while (cuts * across % tiling->shares && cuts * across < 16 * (int64_t)tiling->shares)
        cuts++;
    while (tiling->shares > 1 && cuts * across < 8 * (int64_t)tiling->shares &&
           (double)region_extent(piece, 0) / (double)(2 * cuts) >
               32 * (needs->overlap[0] + tiling->advance))
        cuts *= 2;
    cut(executor, piece, needs, tiling, 0, ceiling_divide(region_extent(piece, 0), cuts));
}

/* Cuts the cross-section until it fits, with rows no longer than `width`: the slower axes first. */
static Tiling fit_tiles(const Executor *executor, const Piece *piece, const Needs *needs,
                        Tiling tiling, double cache, int64_t width) {
    int last = piece->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        cut(executor, piece, needs, &tiling, axis,
            axis == last ? width : region_extent(piece, axis));
    for (int axis = last ? 1 : 0; axis <= last; axis++) {
        double room = cache / fmax(needs->column_bytes, 1);
        for (int other = 1; other <= last; other++)
            room /= other == axis ? 1 : with_halo(piece, &tiling, other);
        int64_t margin = piece->halo.low[axis] + piece->halo.high[axis];
        if (room < (double)tiling.size[axis])
            cut(executor, piece, needs, &tiling, axis,
                most((int64_t)room - margin, axis == last ? NARROWEST_TILE : margin));
    }
    cut_for_shares(executor, piece, needs, &tiling);

    /* Short rows are taken many at a time, to spread the cost of a call. */
    if (!executor->options.tile_depth || !executor->options.grain)
        tiling.advance =
            (int)round_up(most(1, CELLS_PER_CALL / most(shape_elements(tiling.size + 1, last), 1)),
                          tiling.advance);
    /* Where they are independent, as many as stay in the first cache go through all members. */
    double row_bytes = needs->ring_bytes * (double)shape_elements(tiling.size + 1, last);
    if (last && !piece->halo.low[0] && !piece->halo.high[0] && row_bytes > 0)
        tiling.advance =
            (int)fmax(tiling.advance,
                      fmin(0.7 * (double)executor->processor.cache[0] / row_bytes, INT16_MAX));
    return tiling;
}

static double tiled_cycles(const Executor *executor, const Piece *piece, const Needs *needs,
                           const Tiling *tiling) {
    int last = piece->rank - 1;
    double overlap = 1, input_overlap = 1, section = 1, tiles = 1;
    for (int axis = 0; axis <= last; axis++) {
        double size = (double)tiling->size[axis], cuts = (double)tiling->cuts[axis];
        double borders = piece->wraps[axis] && (axis == 0 || cuts > 1) ? 1 : (cuts - 1) / cuts;
        overlap *= 1 + borders * (needs->overlap[axis] + (axis == last ? ROW_END_CELLS : 0)) / size;
        input_overlap *= 1 + borders * 2 * needs->overlap[axis] / size;
        section *= axis || last == 0 ? with_halo(piece, tiling, axis) : 1;
        tiles *= cuts;
    }
    if (tiling->cuts[last] > 1)
        input_overlap *= 1 + RESTART_CELLS / (double)tiling->size[last];

    double cache = (double)executor->processor.cache[1];
    double passed =
        section * needs->member_column_bytes > cache ? needs->reread_bytes : needs->passed_bytes;
    double calls = piece->members.count / (section * (last ? tiling->advance : 1));
    double in_tile =
        needs->compute + L2_BYTE_CYCLES * needs->passed_bytes + CALL_CYCLES * calls +
        passed * missed_byte_cycles(&executor->processor, section * needs->column_bytes,
                                    running(executor, executor->processor.threads));
    double outside =
        (needs->input_bytes * input_overlap + needs->kept_bytes + needs->copied_bytes) *
        byte_cycles(&executor->processor, (needs->input_bytes + needs->kept_bytes) * needs->cells);
    double once =
        pass_cycles(tiling->shares) + !executor->can_repeat * MEMBER_CYCLES * piece->members.count;
    return with_prefetches(overlap * in_tile, needs->spare, outside) *
               ceil(tiles / running(executor, tiling->shares)) / tiles +
           once / needs->cells;
}

Tiling choose_tiling(const Executor *executor, const Wavefront *front) {
    const Piece *piece = &front->piece;
    Tiling start = {.advance = 1}, best = {.cycles = INFINITY};
    for (int i = 0; piece->rank == 2 && i < piece->members.count; i++)
        start.advance = (int)most(start.advance, front->members[i].code->group_rows);
    Needs needs = needs_of(front, start.advance);
    start.shares = shares_for(executor, needs.compute * needs.cells, (int64_t)needs.cells);
    for (int level = 0; level <= COUNT_OF(CACHE_FILL); level++) {
        const int64_t *caches = executor->processor.cache;
        double cache = level < COUNT_OF(CACHE_FILL) ? CACHE_FILL[level] * (double)caches[1]
                                                    : LAST_CACHE_FILL * (double)caches[2];
        int64_t width = region_extent(piece, piece->rank - 1);
        do {
            Tiling tiling = fit_tiles(executor, piece, &needs, start, cache, width);
            tiling.cycles = tiled_cycles(executor, piece, &needs, &tiling);
            best = tiling.cycles < best.cycles || !best.shares ? tiling : best;
            width = ceiling_divide(width, 2);
        } while (piece->rank > 2 && width >= NARROWEST_TILE);
    }
    return best;
}

/* The most that is stored at one time, if each step runs by itself. */
static double live_bytes(const Piece *piece) {
    double changes[piece->members.count + 1], live = 0, peak = 0;
    memset(changes, 0, sizeof changes);
    FOR_EACH (grid, piece->grids) {
        bool lasts = grid->value->holders || grid->value->last_step >= piece->end;
        changes[most(grid->maker, 0)] += (double)value_bytes(grid->value);
        changes[lasts ? piece->members.count : most(grid->last_reader, grid->maker) + 1] -=
            (double)value_bytes(grid->value);
    }
    for (int i = 0; i < piece->members.count; i++)
        peak = fmax(peak, live += changes[i]);
    return peak;
}

/* What a cell of the piece's steps then costs in traffic. */
static double untiled_traffic(const Executor *executor, const Piece *piece, const Needs *needs) {
    int threads = running(executor, executor->processor.threads);
    return needs->passed_bytes *
           missed_byte_cycles(&executor->processor, live_bytes(piece) / threads, threads);
}

const char *why_no_gain(const Executor *executor, const Wavefront *front) {
    const Piece *piece = &front->piece;
    Needs needs = needs_of(front, 1);
    double traffic = untiled_traffic(executor, piece, &needs);
    return traffic == 0 ? "its arrays stay in cache as they are"
           : traffic < needs.compute
               ? "its arithmetic outweighs its memory traffic"
               : "tiles that fit the cache would spend more on their halos than they save";
}

double untiled_cycles(const Executor *executor, const Wavefront *front) {
    const Piece *piece = &front->piece;
    Needs needs = needs_of(front, 1);
    double memory = untiled_traffic(executor, piece, &needs);
    int shares = shares_for(executor, needs.compute / piece->members.count * needs.cells,
                            (int64_t)needs.cells);
    return step_by_step_cycles(needs.compute + L2_BYTE_CYCLES * needs.passed_bytes, memory) /
               running(executor, shares) +
           pass_cycles(shares) * piece->members.count / needs.cells;
}
