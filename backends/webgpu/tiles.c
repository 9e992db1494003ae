#include "backends/webgpu/tiles.h"

#include <string.h>

#include "backends/webgpu/entries.h"
#include "backends/webgpu/summary.h"
#include "backends/webgpu/wgsl/tile.h"
#include "base/numbers.h"

enum {
    MOST_REGISTERS = 72,  /* that an invocation's levels may take */
    LARGEST_ROUND = 2400, /* operations, for all the cells of a block */
    SHORTEST_BATCH = 16   /* steps; fewer would not repay compiling a tile */
};

/* ---- Which steps could be in a tile ---- */

/* A stencil loop, with a shape of tile for it. */
typedef struct TiledLoop {
    StencilLoop loop;
    TileShape shape;
} TiledLoop;

static bool suits_tiles(Launcher *launcher, const Round *round) {
    bool suits = round->rank <= TILE_RANK;
    for (int step = 0; step < round->step_count && suits; step++) {
        const Summary *summary = summary_of(launcher, round->kernels[step]);
        suits = !summary->has_loops && !summary->has_locals && !summary->has_tables &&
                !(round->late[step] & summary->late.reaches);
    }
    return suits;
}

/* ---- The tile's size ---- */

static int64_t product(const int *extent, int rank) {
    int64_t product = 1;
    for (int axis = 0; axis < rank; axis++)
        product = capped_product(product, extent[axis]);
    return product;
}

static int tile_extent(const TileShape *shape, int axis) {
    return shape->invocations[axis] * shape->block[axis];
}

/* Halves the extent, among these, of the axis on which the tile is longest. */
static bool halve(const TileShape *shape, int *extent) {
    int best = -1;
    for (int axis = 0; axis < shape->round.rank; axis++)
        if (extent[axis] > 1 && (best < 0 || tile_extent(shape, axis) > tile_extent(shape, best)))
            best = axis;
    if (best >= 0)
        extent[best] /= 2;
    return best >= 0;
}

/* Starts from the best that was measured for a light stencil, and shrinks it until it fits. Blocks
 * are narrow, so that a row of invocations reads memory that lies together. */
static void choose_extents(Launcher *launcher, TileShape *shape) {
    static const int invocations[TILE_RANK][TILE_RANK] = {{256}, {8, 32}, {3, 8, 32}};
    static const int blocks[TILE_RANK][TILE_RANK] = {{4}, {8, 2}, {8, 2, 1}};
    int rank = shape->round.rank, size = 0, words = 0;
    for (int axis = 0; axis < rank; axis++) {
        int from_last = rank - 1 - axis;
        int wanted =
            from_last < COUNT_OF(launcher->options->tile) ? launcher->options->tile[from_last] : 0;
        shape->block[axis] =
            (int)least(blocks[rank - 1][axis], wanted ? (wanted + 1) / 2 : INT32_MAX);
        shape->invocations[axis] =
            wanted ? (int)ceiling_divide(wanted, shape->block[axis]) : invocations[rank - 1][axis];
    }
    for (int step = 0; step < shape->round.step_count; step++)
        size += summary_of(launcher, shape->round.kernels[step])->size;
    for (int level = 0; level < shape->round.level_count; level++)
        words += wgsl_element_size(tile_level_type(shape, level)) / 4;
    const WGPULimits *limits = &launcher->device->limits;
    while (product(shape->block, rank) >
           most(least(MOST_REGISTERS / words, LARGEST_ROUND / most(size, 1)), 1))
        halve(shape, shape->block);
    int64_t shared = tile_shared_bytes(shape) * product(shape->block, rank);
    while (product(shape->invocations, rank) >
           least(least(limits->maxComputeInvocationsPerWorkgroup, limits->maxComputeWorkgroupSizeX),
                 (limits->maxComputeWorkgroupStorageSize - SHARED_OVERHEAD) / most(shared, 1)))
        halve(shape, shape->invocations);
}

static void size_tile(Launcher *launcher, TiledLoop *tiled) {
    TileShape *shape = &tiled->shape;
    void **known = launcher_cached(launcher, (const void *)choose_extents, shape, sizeof *shape);
    if (*known) {
        memcpy(shape, *known, sizeof *shape);
        return;
    }
    TileShape *sized = arena_copy(&launcher->lasting, shape, sizeof *shape);
    choose_extents(launcher, sized);
    *launcher_cached(launcher, (const void *)choose_extents, shape, sizeof *shape) = sized;
    memcpy(shape, sized, sizeof *shape);
}

/* ---- Its depth ---- */

/* Returns the number of tiles, which is zero if the rim would leave nothing. */
static int64_t lay_out(const TiledLoop *tiled, int rounds, TileFields *fields) {
    int64_t tiles = 1;
    fields->rounds = rounds;
    for (int axis = 0; axis < tiled->shape.round.rank; axis++) {
        fields->extent[axis] = (int32_t)tiled->loop.steps->binding->domain.high[axis];
        fields->rim[axis] = rounds * tiled->loop.low[axis];
        fields->kept[axis] = tile_extent(&tiled->shape, axis) -
                             rounds * (tiled->loop.low[axis] + tiled->loop.high[axis]);
        if (fields->kept[axis] <= 0)
            return 0;
        fields->tiles[axis] = (uint32_t)ceiling_divide(fields->extent[axis], fields->kept[axis]);
        tiles *= fields->tiles[axis];
    }
    return tiles;
}

static double work_of_round(const TiledLoop *tiled) {
    double work = 0;
    for (int step = 0; step < tiled->shape.round.step_count; step++)
        work += gpu_cell_work(tiled->loop.steps[step].binding);
    return work;
}

/* The rounds in a tile that make a round cheapest, or 0 if it is cheaper without tiles. */
static int choose_depth(Launcher *launcher, const TiledLoop *tiled) {
    const TileShape *shape = &tiled->shape;
    int wanted = launcher->options->tile_depth, best = 0, moves = 0;
    for (int level = 0; level < shape->round.level_count; level++)
        moves += shape->round.levels[level].age ? 2 : 0;
    double lowest = gpu_steps_cost(tiled->loop.steps, shape->round.step_count),
           work = work_of_round(tiled);
    int64_t cells =
        product(shape->invocations, shape->round.rank) * product(shape->block, shape->round.rank);
    for (int rounds = 2; rounds <= MOST_TILE_ROUNDS; rounds++) {
        int64_t tiles = lay_out(tiled, rounds, &(TileFields){0});
        double cost = gpu_tiles_cost((double)(tiles * cells), moves, rounds * work) / rounds;
        if (tiles && (wanted ? rounds * shape->round.step_count <= wanted : cost < lowest)) {
            lowest = cost;
            best = rounds;
        }
    }
    return best;
}

/* ---- Launching ---- */

static void make_tile(Shader *shader, const void *shape) {
    tile_shader(shader, shape);
}

static Buffer *supply(Launcher *launcher, const TiledLoop *tiled, int tag) {
    const char *name = step_name(tiled->loop.steps);
    Place place = tiled->loop.steps->place;
    if (tag == TAG_DEFERRED)
        return launcher_deferred(launcher);
    if (tag < TAG_LEVEL_OUT)
        return launcher_input(launcher, tiled->loop.initial[tag - TAG_LEVEL_IN], name, place);
    if (tag < TAG_CONSTANT)
        return launcher_output(launcher, stencil_loop_final(&tiled->loop, tag - TAG_LEVEL_OUT),
                               name, place);
    int constant = tag - TAG_CONSTANT;
    return launcher_input(
        launcher,
        tiled->loop.steps[constant / MOST_ROUND_SLOTS].values[constant % MOST_ROUND_SLOTS], name,
        place);
}

static void describe(Launcher *launcher, const TiledLoop *tiled) {
    const TileShape *shape = &tiled->shape;
    if (!launcher_is_news(launcher, shape->round.kernels[0]))
        return;
    Text *schedule = &launcher->schedule;
    for (int step = 0; step < shape->round.step_count; step++)
        text_add(schedule, "%s%s", step ? ", " : "", shape->round.kernels[step]->name);
    text_add(schedule, ": time tiles of ");
    for (int axis = 0; axis < shape->round.rank; axis++)
        text_add(schedule, "%s%d", axis ? " x " : "", tile_extent(shape, axis));
    text_add(schedule, " cells, %d rounds deep, in registers and workgroup memory\n",
             tiled->loop.rounds);
}

static void launch(Launcher *launcher, const TiledLoop *tiled, const Program *program) {
    const TileShape *shape = &tiled->shape;
    int entries = 0;
    for (int i = 0; i < tiled->loop.rounds * shape->round.step_count; i++)
        entries = (int)most(entries, tiled->loop.steps[i].entries);
    launch_entries(launcher, entries);
    launcher_begin_step(launcher, shape->round.kernels[0]);
    TileFields *fields = launcher_fields(launcher, program);
    int64_t tiles = lay_out(tiled, tiled->loop.rounds, fields);
    int period = shape->round.step_count;
    for (int i = 0; i < (shape->round.scalars_vary ? tiled->loop.rounds : 1) * period; i++) {
        const Step *step = &tiled->loop.steps[i];
        program_set_invariants(program, fields, i / period, i % period,
                               launcher_setup(launcher, step, step->binding->kernel));
        program_set_invariants(
            program, fields, i / period, i % period + MOST_ROUND_STEPS,
            set_up_interior(launcher, step, step->binding->kernel, &fields->margins));
    }
    Buffer *buffers[TAG_DEFERRED + 1] = {0};
    FOR_EACH (resource, program->shader->resources)
        buffers[resource->tag] = supply(launcher, tiled, resource->tag);
    launcher_dispatch(launcher, program, fields, buffers, 0, tiles,
                      (double)tiled->loop.steps->binding->cells * tiled->loop.rounds *
                          work_of_round(tiled) / 4);
    describe(launcher, tiled);
}

int launch_tiles(Launcher *launcher, const Graph *graph, int first, int end) {
    const lk_run_options *options = launcher->options;
    TiledLoop tiled;
    StencilLoop *loop = &tiled.loop;
    if (options->disabled & LK_TIME_TILING ||
        (!options->tile_depth &&
         (!launcher->device->adapter.is_hardware || graph->steps.count < SHORTEST_BATCH)) ||
        !stencil_loop_find(loop, graph, first, end, 2 * MOST_TILE_ROUNDS) ||
        !suits_tiles(launcher, &loop->shape))
        return 0;
    memset(&tiled.shape, 0, sizeof tiled.shape);
    memcpy(&tiled.shape.round, &loop->shape, sizeof loop->shape);
    size_tile(launcher, &tiled);
    int depth = choose_depth(launcher, &tiled);
    if (depth == 0)
        return 0;
    /* The last two dispatches share what is left evenly. */
    stencil_loop_cut(loop, loop->rounds <= depth ? loop->rounds
                                                 : (int)least(depth, (loop->rounds + 1) / 2));
    if (loop->rounds < 2)
        return 0;
    for (int step = 0; step < loop->shape.step_count; step++)
        tiled.shape.interiors[step] = interior_of(launcher, loop->shape.kernels[step]);
    const Program *program = launcher_program_if_fit(launcher, make_tile, &tiled.shape,
                                                     sizeof tiled.shape, sizeof(TileFields));
    if (!program)
        return 0;
    launch(launcher, &tiled, program);
    return loop->rounds * loop->shape.step_count;
}
