/* Chooses how large a chain's tiles are, and prices it, from a model of the caches.
 *
 * A cell costs its arithmetic, times the overlap of the tiles, plus the bytes that it moves to and
 * from each level of memory. The constants are rough; the choice is not sensitive to them. */
#include <math.h>

#include "base/numbers.h"
#include "cpu/chain.h"

static const double CALL_CYCLES = 250;    /* to enter a kernel, with the edges of its rows */
static const double PASS_CYCLES = 1500;   /* for two threads, with the rows that they swap */
static const double MEMBER_CYCLES = 1500; /* to plan a step as part of a chain */
static const double ROW_END_CELLS = 32;   /* what rounding a cut row out to whole vectors adds */
static const double RESTART_CELLS = 256;  /* what memory could deliver while a row gets going */
static const double NEAR_L3_BYTE_CYCLES = 0.06, FAR_L3_BYTE_CYCLES = 0.17, MEMORY_BYTE_CYCLES = 0.3;
static const double THREADS_THAT_FILL_MEMORY = 8;
static const double CACHE_FILL[] = {0.85, 0.45}; /* of levels 2 and 3, that a tile plans on */

enum { NARROWEST_TILE = 256, ROW_UNIT = 64, CELLS_PER_CALL = 2048 };

int64_t cell_bytes(const Chain *chain, const Value *value) {
    return shape_elements(value->extent + chain->rank, value->rank - chain->rank) *
           type_size(value->type);
}

/* AMD's third cache belongs to a few cores. Other servers' is spread over the whole chip. */
static bool has_near_l3(void) {
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

static double pass_cycles(int shares) {
    return PASS_CYCLES * log2(shares);
}

/* How many of these threads can run at one time. */
static int running(const Executor *executor, int threads) {
    return (int)least(threads, executor->machine->topology.threads);
}

/* What reading or writing a byte costs each thread, in a working set of this size. */
static double byte_cycles(const Executor *executor, double bytes) {
    const Topology *topology = &executor->machine->topology;
    int threads = running(executor, executor->threads);
    if (bytes <= 0.75 * (double)own_cache(executor) * threads)
        return 0;
    if (bytes <= 0.5 * (double)topology->cache[2] * topology->threads)
        return has_near_l3() ? NEAR_L3_BYTE_CYCLES : FAR_L3_BYTE_CYCLES;
    return MEMORY_BYTE_CYCLES * fmax(1, threads / THREADS_THAT_FILL_MEMORY);
}

/* A chain's needs, for each cell of its region. */
typedef struct Needs {
    double cells, compute;
    double passed_bytes; /* read and written by all members */
    double reread_bytes; /* the same, if no row stays in cache until a stencil comes back to it */
    double input_bytes, kept_bytes;
    double copied_bytes;        /* that are kept, but are first made in a ring */
    double member_column_bytes; /* the most that one member touches, for each cell of the section */
    double column_bytes;        /* live at one time, for each cell of a tile's cross-section */
    double overlap[MAX_RANK];   /* the members' mean margins, both sides together */
} Needs;

static double bytes_per_cell(const Chain *chain, const Value *value, double cells) {
    return fmin((double)value_bytes(value) / cells, value->rank < chain->rank ? 0 : INFINITY);
}

static Needs needs_of(const Chain *chain, int advance) {
    Needs needs = {.cells = (double)box_cells(&chain->region, chain->rank)};
    double whole = needs.cells;
    FOR_EACH (member, chain->members) {
        needs.compute += cell_cycles(member->step, member->code);
        for (int axis = 0; axis < chain->rank; axis++)
            needs.overlap[axis] += (double)(member->margin.low[axis] + member->margin.high[axis]) /
                                   chain->members.count;
        double touched = 0;
        for (int slot = 0; slot < member->step->count; slot++) {
            double bytes = bytes_per_cell(chain, member->step->values[slot], whole);
            Reach reach = member->step->binding->slots[slot].reach[0];
            needs.passed_bytes += bytes;
            touched += bytes * (reach.bounded ? 1 + (double)reach.high - reach.low : 1);
        }
        needs.reread_bytes += touched;
        needs.member_column_bytes = fmax(needs.member_column_bytes, touched);
    }
    FOR_EACH (track, chain->tracks) {
        double bytes = bytes_per_cell(chain, track->value, whole);
        needs.input_bytes += track->born < 0 ? bytes : 0;
        needs.kept_bytes += track->is_kept ? bytes : 0;
        needs.copied_bytes += track->is_kept && track->ring >= 0 ? bytes : 0;
        if (track->born < 0 && track->last_read >= 0)
            needs.column_bytes += bytes * (advance + 2 + chain->members.items[0].ahead -
                                           chain->members.items[track->last_read].ahead);
    }
    FOR_EACH (ring, chain->rings)
        needs.column_bytes += (double)cell_bytes(chain, ring->model) *
                              (chain->rank == 1 ? 1 : advance + ring->newest - ring->oldest);
    return needs;
}

static int64_t region_extent(const Chain *chain, int axis) {
    return chain->region.high[axis] - chain->region.low[axis];
}

/* The multiple at which an axis may be cut. */
static int64_t unit_of(const Executor *executor, const Chain *chain, int axis) {
    const Member *last = &chain->members.items[chain->members.count - 1];
    if (axis < chain->rank - 1)
        return axis == chain->rank - 2 && !executor->options.tile[1] ? last->code->group_rows : 1;
    if (chain->wraps[axis] && axis > 0 && chain->extent[axis] < SHORT_ROW)
        return SHORT_ROW;
    return has_block_sum(last->step->binding->kernel) ? SUM_BLOCK
           : executor->options.tile[0]                ? 1
                                                      : ROW_UNIT;
}

static void cut(const Executor *executor, const Chain *chain, Tiling *tiling, int axis,
                int64_t size) {
    int64_t extent = most(region_extent(chain, axis), 1),
            forced = executor->options.tile[chain->rank - 1 - axis];
    size = forced ? forced : ceiling_divide(extent, ceiling_divide(extent, most(size, 1)));
    tiling->size[axis] = round_up(size, unit_of(executor, chain, axis));
    tiling->cuts[axis] = ceiling_divide(extent, tiling->size[axis]);
    tiling->size[axis] = least(tiling->size[axis], extent);
}

static double with_margin(const Chain *chain, const Tiling *tiling, int axis) {
    return (double)(tiling->size[axis] + (tiling->cuts[axis] > 1
                                              ? chain->margin.low[axis] + chain->margin.high[axis]
                                              : 0));
}

/* Cuts the first axis for whole rounds of tiles: several, if the overlap allows it. */
static void cut_for_shares(const Executor *executor, const Chain *chain, const Needs *needs,
                           Tiling *tiling) {
    int64_t across = shape_elements(tiling->cuts + 1, chain->rank - 1), cuts = tiling->cuts[0];
    while (cuts * across % tiling->shares && cuts * across < 16 * (int64_t)tiling->shares)
        cuts++;
    while (tiling->shares > 1 && cuts * across < 8 * (int64_t)tiling->shares &&
           (double)region_extent(chain, 0) / (double)(2 * cuts) >
               64 * (needs->overlap[0] + tiling->advance))
        cuts *= 2;
    cut(executor, chain, tiling, 0, ceiling_divide(region_extent(chain, 0), cuts));
}

/* Cuts the cross-section until it fits, with rows no longer than `width`: the slower axes first. */
static Tiling fit_tiles(const Executor *executor, const Chain *chain, const Needs *needs,
                        Tiling tiling, double cache, int64_t width) {
    int last = chain->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        cut(executor, chain, &tiling, axis, axis == last ? width : region_extent(chain, axis));
    for (int axis = last ? 1 : 0; axis <= last; axis++) {
        double room = cache / fmax(needs->column_bytes, 1);
        for (int other = 1; other <= last; other++)
            room /= other == axis ? 1 : with_margin(chain, &tiling, other);
        int64_t margin = chain->margin.low[axis] + chain->margin.high[axis];
        if (room < (double)tiling.size[axis])
            cut(executor, chain, &tiling, axis,
                most((int64_t)room - margin, axis == last ? NARROWEST_TILE : margin));
    }
    cut_for_shares(executor, chain, needs, &tiling);

    /* Short rows are taken many at a time, to spread the cost of a call. */
    if (!executor->options.tile_depth || !executor->options.grain)
        tiling.advance =
            (int)round_up(most(1, CELLS_PER_CALL / most(shape_elements(tiling.size + 1, last), 1)),
                          tiling.advance);
    return tiling;
}

static double tiled_cycles(const Executor *executor, const Chain *chain, const Needs *needs,
                           const Tiling *tiling) {
    int last = chain->rank - 1;
    double overlap = 1, input_overlap = 1, section = 1, tiles = 1;
    for (int axis = 0; axis <= last; axis++) {
        double size = (double)tiling->size[axis], cuts = (double)tiling->cuts[axis];
        double borders = chain->wraps[axis] && (axis == 0 || cuts > 1) ? 1 : (cuts - 1) / cuts;
        overlap *= 1 + borders * (needs->overlap[axis] + (axis == last ? ROW_END_CELLS : 0)) / size;
        input_overlap *= 1 + borders * 2 * needs->overlap[axis] / size;
        section *= axis || last == 0 ? with_margin(chain, tiling, axis) : 1;
        tiles *= cuts;
    }
    if (tiling->cuts[last] > 1)
        input_overlap *= 1 + RESTART_CELLS / (double)tiling->size[last];

    double cache = (double)own_cache(executor);
    double passed =
        section * needs->member_column_bytes > cache ? needs->reread_bytes : needs->passed_bytes;
    double calls = chain->members.count / (section * (last ? tiling->advance : 1));
    double in_tile =
        needs->compute + CALL_CYCLES * calls +
        passed * byte_cycles(executor, section * needs->column_bytes *
                                           running(executor, executor->threads) * 0.75);
    double outside =
        (needs->input_bytes * input_overlap + needs->kept_bytes + needs->copied_bytes) *
        byte_cycles(executor, (needs->input_bytes + needs->kept_bytes) * needs->cells);
    double once =
        pass_cycles(tiling->shares) + !executor->can_repeat * MEMBER_CYCLES * chain->members.count;
    return (overlap * in_tile + outside) * ceil(tiles / running(executor, tiling->shares)) / tiles +
           once / needs->cells;
}

double choose_tiling(const Executor *executor, Chain *chain) {
    Tiling start = {.advance = chain->rank == 2 ? 4 : 1};
    Needs needs = needs_of(chain, start.advance);
    start.shares = shares_for(executor, needs.compute * needs.cells, (int64_t)needs.cells);
    double best = INFINITY;
    for (int level = 0; level < COUNT_OF(CACHE_FILL); level++) {
        double cache = CACHE_FILL[level] *
                       (double)(level ? executor->machine->topology.cache[2] : own_cache(executor));
        int64_t width = region_extent(chain, chain->rank - 1);
        do {
            Tiling tiling = fit_tiles(executor, chain, &needs, start, cache, width);
            double cycles = tiled_cycles(executor, chain, &needs, &tiling);
            if (cycles < best) {
                best = cycles;
                chain->tiling = tiling;
            }
            width = ceiling_divide(width, 2);
        } while (chain->rank > 2 && width >= NARROWEST_TILE);
    }
    return best;
}

/* What a cell of the chain's steps costs in traffic, if each runs by itself. */
static double untiled_traffic(const Executor *executor, const Chain *chain, const Needs *needs) {
    double live =
        fmax(needs->passed_bytes / chain->members.count, needs->input_bytes + needs->kept_bytes);
    return needs->passed_bytes * byte_cycles(executor, live * needs->cells);
}

const char *why_no_gain(const Executor *executor, const Chain *chain) {
    Needs needs = needs_of(chain, 1);
    double traffic = untiled_traffic(executor, chain, &needs);
    return traffic == 0 ? "its arrays stay in cache as they are"
           : traffic < needs.compute
               ? "its arithmetic outweighs its memory traffic"
               : "tiles that fit the cache would spend more on their margins than they save";
}

/* A pass over whole arrays does part of its arithmetic while it waits for memory. */
double untiled_cycles(const Executor *executor, const Chain *chain) {
    Needs needs = needs_of(chain, 1);
    double memory = untiled_traffic(executor, chain, &needs);
    int shares = shares_for(executor, needs.compute / chain->members.count * needs.cells,
                            (int64_t)needs.cells);
    return (needs.compute + memory - 0.5 * fmin(needs.compute, memory)) /
               running(executor, shares) +
           pass_cycles(shares) * chain->members.count / needs.cells;
}
