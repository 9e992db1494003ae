#include "backends/webgpu/tile_size.h"

#include <math.h>
#include <string.h>

#include "backends/webgpu/summary.h"
#include "backends/webgpu/wgsl/shape.h"
#include "backends/webgpu/wgsl/storage.h"
#include "base/numbers.h"

enum {
    MOST_REGISTERS = 200,   /* of an invocation */
    WORKING_REGISTERS = 24, /* beside those that hold cells */
    LARGEST_BODY = 3000,    /* operations, for all the cells of a block */
    LARGEST_SOFTWARE_BODY = 500,
    LARGEST_BLOCK = 8, /* on one axis */
    MOST_INVOCATIONS = 1024,
    FEWEST_INVOCATIONS = 64,
    SHORTEST_STREAM = 4
};

/* In operations: a word's trip through workgroup memory, or by a shuffle, and a packed store. */
static const double EXCHANGE_WORK = 8, SHUFFLE_WORK = 4, ATOMIC_WORK = 60;
/* A tile's cells need no addresses, and its interior no tests. */
static const double TILED_SHARE = 0.6, EDGE_SHARE = 0.75;

/* What a chain asks of each cell, whatever the layout. */
typedef struct Needs {
    double work, general_work;
    double loaded, stored, reread; /* bytes; the last in each round of a loop */
    double footprint;              /* of all that is loaded and stored */
    double words;                  /* of registers */
    int size, working_words;
    bool stores_packed, can_store_words;
    int words_of[MOST_CHAIN_ARRAYS];
} Needs;

typedef struct Search {
    Launcher *launcher;
    const ChainRun *run;
    Needs needs;
    TileLayout layout;
    TileChoice best;
} Search;

static int64_t product(const int *extent, int rank) {
    int64_t product = 1;
    for (int axis = 0; axis < rank; axis++)
        product *= extent[axis];
    return product;
}

static int span(const Halo *halo, int axis) {
    return halo->low[axis] + halo->high[axis];
}

static bool is_on_chip(const Chain *chain, int step, int slot) {
    return chain->arrays[chain->array_of[step][slot]].origin != ORIGIN_OUTSIDE;
}

/* ---- Needs ---- */

/* The planes that a stream holds of each array, if each step is just behind what it reads. */
static void estimate_ages(const Chain *chain, int *ages) {
    int lag[MOST_CHAIN_STEPS] = {0};
    for (int step = 0; step < chain->step_count; step++) {
        for (int pass = 0; pass < 2; pass++) {
            for (int slot = 0; slot < chain->kernels[step]->input_count; slot++) {
                int array = chain->array_of[step][slot], maker = chain->arrays[array].step;
                const Halo *reach = &chain->reach[step][slot];
                if (is_on_chip(chain, step, slot) && !pass)
                    lag[step] =
                        (int)most(lag[step], lag[maker] + most(reach->high[0],
                                                               span(reach, chain->rank - 1) > 0));
                else if (is_on_chip(chain, step, slot))
                    ages[array] = (int)most(ages[array], lag[step] - lag[maker] + reach->low[0]);
                else if (preload_lead(chain, array))
                    ages[array] = (int)most(ages[array], span(reach, 0) + 2);
            }
        }
    }
}

static void add_array(Needs *needs, const ChainRun *run, int array, int ages) {
    const ChainArray *own = &run->chain.arrays[array];
    const Value *value = run->values[array];
    double bytes = (double)value_bytes(value) / (double)run->steps->binding->cells;
    int words = chain_components(&run->chain, array) * wgsl_element_size(value->type) / 4;
    needs->words_of[array] = words;
    /* What a round makes takes the place of what it no longer needs, in part. */
    needs->words += words * (!run->chain.is_loop          ? (double)most(ages, own->is_stored)
                             : own->origin == ORIGIN_MADE ? 0.5
                                                          : 1);
    if (own->origin != ORIGIN_OUTSIDE)
        needs->working_words = (int)most(needs->working_words, 4 * (int64_t)words);
    needs->loaded += own->origin == ORIGIN_MADE ? 0 : bytes;
    needs->reread += own->origin == ORIGIN_OUTSIDE ? fmin(bytes, 4.0 * words) : 0;
    needs->stored += own->is_stored ? bytes : 0;
    if (own->is_stored && type_is_packed(value->type)) {
        needs->stores_packed = true;
        needs->can_store_words &=
            value->rank == run->chain.rank && value->extent[value->rank - 1] % PACKED_COLUMNS == 0;
    }
}

static Needs find_needs(Launcher *launcher, const ChainRun *run) {
    const Chain *chain = &run->chain;
    Needs needs = {.can_store_words = true};
    int ages[MOST_CHAIN_ARRAYS] = {0};
    if (!chain->is_loop)
        estimate_ages(chain, ages);
    for (int step = 0; step < chain->step_count; step++) {
        needs.size += summary_of(launcher, chain->kernels[step])->size;
        needs.work += TILED_SHARE * interior_work(launcher, chain->kernels[step]);
        needs.general_work += TILED_SHARE * EDGE_SHARE * likely_work(run->steps[step].binding);
    }
    needs.general_work = fmax(needs.general_work, needs.work);
    for (int array = 0; array < chain->array_count; array++)
        add_array(&needs, run, array, ages[array]);
    needs.footprint = (needs.loaded + needs.stored) * (double)run->steps->binding->cells;
    return needs;
}

double untiled_seconds(Launcher *launcher, const ChainRun *run) {
    double seconds = 0, footprint = find_needs(launcher, run).footprint;
    for (int step = 0; step < run->chain.step_count; step++)
        seconds += gpu_step_seconds(&run->steps[step],
                                    interior_work(launcher, run->chain.kernels[step]), footprint);
    return seconds;
}

/* ---- Prices ---- */

int64_t lay_out_tiles(const ChainRun *run, const TileLayout *layout, int depth,
                      TileFields *fields) {
    const Chain *chain = &run->chain;
    int64_t tiles = 1;
    int rounds = fields->rounds = chain->is_loop ? depth : 1;
    for (int axis = 0; axis < chain->rank; axis++) {
        int unit = layout->stores_words && axis == chain->rank - 1 ? PACKED_COLUMNS : 1;
        int64_t rim = round_up((int64_t)rounds * chain->rim.low[axis], unit);
        int64_t kept = round_down((int64_t)layout->invocations[axis] * layout->block[axis] - rim -
                                      (int64_t)rounds * chain->rim.high[axis],
                                  unit);
        bool is_whole = layout->whole >> axis & 1;
        kept = !axis && !chain->is_loop ? depth : is_whole ? run->extent[axis] : kept;
        if (kept <= 0)
            return 0;
        fields->extent[axis] = (int32_t)run->extent[axis];
        fields->rim[axis] = is_whole ? 0 : (int32_t)rim;
        fields->kept[axis] = (int32_t)kept;
        fields->tiles[axis] = (uint32_t)ceiling_divide(run->extent[axis], kept);
        tiles *= fields->tiles[axis];
    }
    return tiles;
}

bool tiles_are_whole(const Chain *chain, const TileLayout *layout) {
    for (int axis = 0; axis < chain->rank; axis++)
        if (span(&chain->rim, axis) && !(layout->whole >> axis & 1))
            return false;
    return chain->is_loop;
}

/* Adds what a step's reads of one array cost. Returns the words of a block that they exchange. */
static double add_exchange(const Search *search, int step, int slot, GpuTile *tile) {
    const Chain *chain = &search->run->chain;
    const TileLayout *layout = &search->layout;
    const Halo *reach = &chain->reach[step][slot];
    double words = search->needs.words_of[chain->array_of[step][slot]], inner = 1;
    bool shuffles =
        tile_shuffles(layout, chain->rank, search->launcher->device->adapter.subgroup_lanes);
    int moving_axes = 0;
    for (int axis = !chain->is_loop; axis < chain->rank; axis++) {
        if (layout->invocations[axis] == 1)
            continue;
        double share = (double)span(reach, axis) / layout->block[axis];
        bool is_shuffled = shuffles && axis == chain->rank - 1;
        tile->work += words * share * (is_shuffled ? SHUFFLE_WORK : EXCHANGE_WORK);
        inner *= is_shuffled ? 1 : fmax(1 - share, 0);
        moving_axes += share > 0;
    }
    tile->barriers += chain->is_loop && moving_axes;
    return words * (1 - inner) * tile->block;
}

/* All but what follows from the depth. Returns false if it passes a limit. */
static bool describe_tile(const Search *search, GpuTile *tile) {
    const Chain *chain = &search->run->chain;
    const Needs *needs = &search->needs;
    const TileLayout *layout = &search->layout;
    *tile = (GpuTile){.invocations = (int)product(layout->invocations, chain->rank),
                      .block = (int)product(layout->block, chain->rank),
                      .footprint = needs->footprint,
                      .is_streamed = !chain->is_loop};
    double words = 0;
    for (int step = 0; step < chain->step_count; step++) {
        double own = 0;
        for (int slot = 0; slot < chain->kernels[step]->input_count; slot++)
            own += is_on_chip(chain, step, slot) ? add_exchange(search, step, slot, tile) : 0;
        words = chain->is_loop ? fmax(words, own) : words + own;
    }
    tile->work += chain->is_loop ? needs->reread : needs->words + needs->loaded + needs->stored;
    tile->shared_bytes = (int)(4 * words * tile->invocations);
    tile->registers = WORKING_REGISTERS + needs->working_words + (int)(needs->words * tile->block);
    return tile->registers <= MOST_REGISTERS &&
           tile->registers * tile->invocations <= GPU_UNIT_REGISTERS &&
           tile->shared_bytes + SHARED_OVERHEAD <=
               (int64_t)search->launcher->device->limits.maxComputeWorkgroupStorageSize;
}

/* For a round. */
static double price(const Search *search, GpuTile tile, int depth) {
    const ChainRun *run = search->run;
    const Needs *needs = &search->needs;
    const TileLayout *layout = &search->layout;
    TileFields fields;
    int rank = run->chain.rank;
    tile.count = (double)lay_out_tiles(run, layout, depth, &fields);
    if (tile.count == 0)
        return INFINITY;
    double interior = 1;
    for (int axis = !run->chain.is_loop; axis < rank; axis++)
        interior *= span(&run->chain.rim, axis) ? fmax(1 - 2.0 / fields.tiles[axis], 0) : 1;
    tile.work += interior * needs->work + (1 - interior) * needs->general_work;
    tile.turns = run->chain.is_loop ? depth : depth + span(&run->chain.rim, 0) + 1;
    double cells = (double)run->steps->binding->cells;
    double held =
        tile.count * tile.invocations * tile.block * (run->chain.is_loop ? 1 : tile.turns);
    /* Memory comes in sectors of eight words, and a wide block's loads each use a part of one. */
    double waste = (1 + 8.0 / fields.kept[rank - 1]) * (1 + 0.1 * (layout->block[rank - 1] - 1));
    tile.bytes = waste * (needs->loaded * (cells + held) / 2 + needs->stored * cells);
    if (needs->stores_packed && !layout->stores_words)
        tile.work += ATOMIC_WORK / (run->chain.is_loop ? depth : 1);
    return gpu_tiles_seconds(&tile) / (run->chain.is_loop ? depth : 1);
}

static void offer(Search *search, GpuTile tile, int depth) {
    double seconds = price(search, tile, depth);
    if (seconds < search->best.seconds) {
        memcpy(&search->best.layout, &search->layout, sizeof search->layout);
        search->best.depth = depth;
        search->best.seconds = seconds;
    }
}

/* A loop's dispatches share its rounds evenly, and a stream's tiles its planes. */
static void try_depths(Search *search) {
    const ChainRun *run = search->run;
    const Chain *chain = &run->chain;
    const lk_run_options *options = search->launcher->options;
    GpuTile tile;
    if (!describe_tile(search, &tile) && !options->tile_depth)
        return;
    if (!chain->is_loop && options->tile_depth && options->tile[chain->rank - 1]) {
        offer(search, tile, options->tile[chain->rank - 1]);
        return;
    }
    int64_t all = chain->is_loop ? run->rounds : run->extent[0], deepest = all;
    if (chain->is_loop && options->tile_depth)
        deepest = least(deepest, options->tile_depth / chain->step_count);
    if (chain->is_loop && (chain->scalars_vary || !tiles_are_whole(chain, &search->layout)))
        deepest = least(deepest, MOST_VARIED_ROUNDS);
    int64_t shallowest = chain->is_loop ? 2 : least(all, SHORTEST_STREAM);
    for (int64_t depth = deepest; depth >= shallowest; depth -= 1 + depth / 8) {
        offer(search, tile, (int)most(ceiling_divide(all, ceiling_divide(all, depth)), shallowest));
        if (chain->is_loop && options->tile_depth && isfinite(search->best.seconds))
            return;
    }
}

/* ---- Layouts ---- */

static void set_axis(Search *search, int axis, int64_t invocations, int block) {
    TileLayout *layout = &search->layout;
    int64_t extent = search->run->extent[axis], own = invocations * block;
    bool is_whole = search->run->chain.wraps >> axis & 1 ? own == extent : own >= extent;
    layout->invocations[axis] = (int)invocations;
    layout->block[axis] = block;
    layout->whole = (layout->whole & ~(1U << axis)) | (unsigned)is_whole << axis;
    if (axis == search->run->chain.rank - 1)
        layout->stores_words = search->needs.stores_packed && search->needs.can_store_words &&
                               block % PACKED_COLUMNS == 0;
}

static void try_axes(Search *search, int axis, int64_t invocations_left, int64_t cells_left);

static void try_extent(Search *search, int axis, int64_t invocations, int block,
                       int64_t invocations_left, int64_t cells_left) {
    if (invocations > invocations_left)
        return;
    set_axis(search, axis, invocations, block);
    try_axes(search, axis - 1, invocations_left / invocations, cells_left / block);
}

/* Tries every layout of this axis and the earlier ones. */
static void try_axes(Search *search, int axis, int64_t invocations_left, int64_t cells_left) {
    const Chain *chain = &search->run->chain;
    if (axis < !chain->is_loop) {
        int64_t cells = search->run->steps->binding->cells;
        int64_t fewest =
            least(FEWEST_INVOCATIONS, chain->is_loop ? cells : cells / search->run->extent[0]);
        if (product(search->layout.invocations, chain->rank) >= fewest)
            try_depths(search);
        return;
    }
    int widest = span(&chain->rim, axis) || axis == chain->rank - 1 ? LARGEST_BLOCK : 1;
    for (int block = 1; block <= least(widest, cells_left); block *= 2) {
        int64_t whole = ceiling_divide(search->run->extent[axis], block);
        for (int64_t invocations = 1; invocations < least(whole, invocations_left + 1);
             invocations *= 2)
            try_extent(search, axis, invocations, block, invocations_left, cells_left);
        try_extent(search, axis, whole, block, invocations_left, cells_left);
    }
}

/* The options give a tile's extents, the last axis first. Blocks have up to four cells there. */
static void try_given_extents(Search *search, int64_t invocations_left, int64_t cells_left) {
    const Chain *chain = &search->run->chain;
    for (int axis = chain->rank - 1; axis >= !chain->is_loop; axis--) {
        int64_t wanted = most(search->launcher->options->tile[chain->rank - 1 - axis], 1);
        int block = axis < chain->rank - 1 ? 2 : search->needs.stores_packed ? PACKED_COLUMNS : 2;
        block = block <= cells_left ? (int)least(block, wanted) : 1;
        cells_left /= block;
        set_axis(search, axis, least(ceiling_divide(wanted, block), invocations_left), block);
        invocations_left /= search->layout.invocations[axis];
    }
    try_depths(search);
}

static Search begin_search(Launcher *launcher, const ChainRun *run) {
    Search search;
    memset(&search, 0, sizeof search);
    search.launcher = launcher;
    search.run = run;
    search.needs = find_needs(launcher, run);
    search.best.seconds = INFINITY;
    search.layout.invocations[0] = search.layout.block[0] = 1;
    return search;
}

TileChoice choose_tiles(Launcher *launcher, const ChainRun *run) {
    Search search = begin_search(launcher, run);
    const WGPULimits *limits = &launcher->device->limits;
    int64_t invocations =
        least(least(limits->maxComputeInvocationsPerWorkgroup, limits->maxComputeWorkgroupSizeX),
              MOST_INVOCATIONS);
    int64_t cells = (launcher->device->adapter.is_hardware ? LARGEST_BODY : LARGEST_SOFTWARE_BODY) /
                    most(search.needs.size, 1);
    if (launcher->options->tile[0])
        try_given_extents(&search, invocations, cells);
    else
        try_axes(&search, run->chain.rank - 1, invocations,
                 most(cells, launcher->options->tile_depth > 0));
    return search.best;
}

TileChoice choose_depth(Launcher *launcher, const ChainRun *run, TileLayout layout) {
    Search search = begin_search(launcher, run);
    memcpy(&search.layout, &layout, sizeof layout);
    try_depths(&search);
    return search.best;
}
