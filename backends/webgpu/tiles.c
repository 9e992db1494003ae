#include "backends/webgpu/tiles.h"

#include <math.h>
#include <string.h>

#include "backends/webgpu/entries.h"
#include "backends/webgpu/limits.h"
#include "backends/webgpu/summary.h"
#include "backends/webgpu/tile_size.h"
#include "base/numbers.h"

enum {
    SEEN_ROUNDS = 2 * MOST_VARIED_ROUNDS,
    MOST_WHOLE_ROUNDS = 1024,
    MOST_REFUSALS = 3, /* a loop's first rounds may differ from the rest */
    FEWEST_STREAMED_CELLS = 1 << 18
};

/* Tiles must promise to take less than this share of the time, since the prices are rough. */
static const double GAINFUL_SHARE = 0.7;
static const double LONGEST_DISPATCH = 0.02; /* seconds, since one cannot be stopped */

/* What was chosen for a chain on a domain. */
typedef struct Verdict {
    TileChoice choice;
    int steps;    /* of a stream */
    double share; /* of the time that the steps would take one by one */
} Verdict;

typedef struct Question {
    Chain chain;
    int64_t extent[CHAIN_RANK];
    unsigned round_starts; /* a bit for each step that begins one, and for the step after */
} Question;

static bool suits_tiles(Launcher *launcher, const Step *step) {
    if (!step->binding)
        return false;
    const Summary *summary = summary_of(launcher, step->binding->kernel);
    return !summary->has_loops && !summary->has_locals && !summary->has_tables &&
           !(step->binding->late & summary->late.reaches);
}

/* A stream cannot load such elements ahead, and would wait for them in every turn. */
static bool gathers(const Step *step) {
    for (int slot = 0; slot < step->input_count; slot++) {
        const Slot *own = &step->binding->slots[slot];
        if (own->array->rank > 1 && own->array->map[0].modes && !own->reach[0].bounded)
            return true;
    }
    return false;
}

static bool can_write(Launcher *launcher, const ChainRun *run) {
    for (int step = 0; step < run->chain.step_count; step++)
        if (!suits_tiles(launcher, &run->steps[step]) ||
            (!run->chain.is_loop && !launcher->options->tile_depth && gathers(&run->steps[step])))
            return false;
    return chain_suits_registers(&run->chain);
}

static Verdict judge(Launcher *launcher, const ChainRun *run) {
    if (!can_write(launcher, run))
        return (Verdict){.share = INFINITY};
    Verdict verdict = {choose_tiles(launcher, run), .steps = run->chain.step_count};
    verdict.share = verdict.choice.seconds / untiled_seconds(launcher, run);
    return verdict;
}

/* The verdict that is kept for the chain. It has no steps until it has been given. */
static Verdict *verdict_on(Launcher *launcher, const ChainRun *run, unsigned round_starts) {
    Question question;
    memset(&question, 0, sizeof question);
    memcpy(&question.chain, &run->chain, sizeof run->chain);
    memcpy(question.extent, run->extent, sizeof run->extent);
    question.round_starts = round_starts;
    void **known = launcher_cached(launcher, (const void *)judge, &question, sizeof question);
    if (!*known)
        *known = NEW(&launcher->lasting, Verdict);
    return *known;
}

/* ---- Loops ---- */

static Verdict *judge_loop(Launcher *launcher, const ChainRun *run) {
    Verdict *verdict = verdict_on(launcher, run, 0);
    if (!verdict->steps) {
        *verdict = judge(launcher, run);
        verdict->steps = run->chain.step_count;
    }
    return verdict;
}

/* One layout serves every run of a loop, so that it needs one shader. Returns the depth. */
static int cut_loop(Launcher *launcher, ChainRun *run, const TileChoice *choice) {
    int depth = choose_depth(launcher, run, choice->layout).depth;
    if (depth == SEEN_ROUNDS && !run->chain.scalars_vary && !launcher->options->tile_depth)
        depth = (int)clamped((int64_t)(LONGEST_DISPATCH / choice->seconds *
                                       gpu_rate(launcher->device->adapter.gpu_class) /
                                       gpu_rate(GPU_DISCRETE)),
                             2, MOST_WHOLE_ROUNDS);
    if (depth != run->rounds)
        chain_take_rounds(run, depth);
    if (run->chain.scalars_vary && run->rounds > MOST_VARIED_ROUNDS)
        chain_take_rounds(run, MOST_VARIED_ROUNDS);
    return run->rounds;
}

/* ---- Streams ---- */

/* A stream that leaves its round takes whole ones, so that a loop needs few shaders. */
static bool may_end_after(unsigned round_starts, int steps) {
    bool leaves_round = round_starts & ((1U << steps) - 2);
    return !leaves_round || (round_starts & 1 && round_starts >> steps & 1);
}

static Verdict *judge_streams(Launcher *launcher, const Graph *graph, int first, int end) {
    ChainRun run;
    int forced = launcher->options->tile_depth;
    int longest = chain_find(&run, graph, first, forced ? (int)least(end, first + forced) : end);
    if (longest < 2 || run.chain.rank < 2)
        return NULL;
    unsigned round_starts = 0;
    for (int step = 0; step <= longest; step++)
        round_starts |= (unsigned)(first + step == end || run.steps[step].begins_round) << step;
    Verdict *verdict = verdict_on(launcher, &run, round_starts);
    if (verdict->steps)
        return verdict;
    Verdict best = {.steps = 1, .share = INFINITY};
    for (int steps = longest; steps >= 2 && !(forced && isfinite(best.share)); steps--) {
        if (!forced && !may_end_after(round_starts, steps))
            continue;
        chain_find(&run, graph, first, first + steps);
        Verdict other = judge(launcher, &run);
        best = other.share < best.share ? other : best;
    }
    memcpy(verdict, &best, sizeof best);
    return verdict;
}

/* ---- Launching ---- */

static void make_tile(Shader *shader, const void *shape) {
    tile_shader(shader, shape);
}

static Buffer *supply(Launcher *launcher, const ChainRun *run, int tag) {
    const char *name = step_name(run->steps);
    if (tag == TAG_DEFERRED)
        return launcher_deferred(launcher);
    return tag < TAG_AFTER
               ? launcher_input(launcher, run->values[tag - TAG_BEFORE], name, run->steps->place)
               : launcher_output(launcher, run->finals[tag - TAG_AFTER], name, run->steps->place);
}

static void describe(Launcher *launcher, const ChainRun *run, const TileLayout *layout, int depth) {
    const Chain *chain = &run->chain;
    if (!launcher_is_news(launcher, chain->kernels[0], NEWS_OF_TILES))
        return;
    Text *schedule = &launcher->schedule;
    for (int step = 0; step < chain->step_count; step++)
        text_add(schedule, "%s%s", step ? ", " : "", chain->kernels[step]->name);
    text_add(schedule, ": %s tiles of ", chain->is_loop ? "time" : "streamed");
    for (int axis = 0; axis < chain->rank; axis++)
        text_add(schedule, "%s%d", axis ? " x " : "",
                 axis || chain->is_loop ? layout->invocations[axis] * layout->block[axis] : depth);
    text_add(schedule, " cells, %d %s deep, ", chain->is_loop ? depth : chain->step_count,
             chain->is_loop ? "rounds" : "steps");
    text_add(schedule, "%sin blocks of ", tiles_are_whole(chain, layout) ? "with no halo, " : "");
    for (int axis = !chain->is_loop; axis < chain->rank; axis++)
        text_add(schedule, "%d%s", layout->block[axis], axis + 1 < chain->rank ? " x " : "\n");
}

/* The tile's extents are the largest of any step's. */
static void set_up_step(Launcher *launcher, const ChainRun *run, const Program *program,
                        TileFields *fields, int index) {
    const Step *step = &run->steps[index];
    int set = index / run->chain.step_count, part = index % run->chain.step_count;
    Margins margins = {0};
    program_set_invariants(program, fields, set, part,
                           launcher_setup(launcher, step, step->binding->kernel));
    program_set_invariants(program, fields, set, part + MOST_CHAIN_STEPS,
                           set_up_interior(launcher, step, step->binding->kernel, &margins));
    for (int axis = 0; axis < run->chain.rank; axis++) {
        int64_t high = margins.high[axis] + run->extent[axis] - step->binding->domain.high[axis];
        fields->margins.low[axis] = (int32_t)most(fields->margins.low[axis], margins.low[axis]);
        fields->margins.high[axis] = (int32_t)most(fields->margins.high[axis], high);
    }
}

static const Program *program_for(Launcher *launcher, const ChainRun *run,
                                  const TileLayout *layout) {
    TileShape shape;
    memset(&shape, 0, sizeof shape);
    memcpy(&shape.chain, &run->chain, sizeof shape.chain);
    memcpy(&shape.layout, layout, sizeof shape.layout);
    for (int step = 0; step < shape.chain.step_count; step++)
        shape.interiors[step] = interior_of(launcher, shape.chain.kernels[step]);
    return launcher_program_if_fit(launcher, make_tile, &shape, sizeof shape, sizeof(TileFields));
}

/* An array in several parts takes more bindings than a tile was checked for. */
static bool has_large_array(const Launcher *launcher, const ChainRun *run) {
    for (int array = 0; array < run->chain.array_count; array++)
        if (value_bytes(run->values[array]) > launcher->device->adapter.largest_array)
            return run->chain.array_count * MOST_PARTS > most_resources(launcher->device);
    return false;
}

static int launch(Launcher *launcher, const ChainRun *run, Verdict *verdict, int depth) {
    const Chain *chain = &run->chain;
    const TileLayout *layout = &verdict->choice.layout;
    const Program *program =
        has_large_array(launcher, run) ? NULL : program_for(launcher, run, layout);
    if (!program) {
        verdict->share = INFINITY;
        return 0;
    }
    int steps = run->rounds * chain->step_count, entries = 0;
    double work = 0;
    for (int i = 0; i < steps; i++) {
        entries = (int)most(entries, run->steps[i].entries);
        work += step_work(&run->steps[i]) / 4;
    }
    launch_entries(launcher, entries);
    launcher_begin_step(launcher, chain->kernels[0]);
    TileFields *fields = launcher_fields(launcher, program);
    int64_t tiles = lay_out_tiles(run, layout, depth, fields);
    for (int i = 0; i < (chain->scalars_vary ? steps : chain->step_count); i++)
        set_up_step(launcher, run, program, fields, i);
    Buffer *buffers[TAG_DEFERRED + 1] = {0};
    FOR_EACH (resource, program->shader->resources)
        buffers[resource->tag] = supply(launcher, run, resource->tag);
    launcher_dispatch(launcher, program, fields, buffers, 0, tiles, work);
    describe(launcher, run, layout, depth);
    return steps;
}

static int launch_best(Launcher *launcher, Graph *graph, int first, int end) {
    const lk_run_options *options = launcher->options;
    bool is_forced = options->tile_depth;
    ChainRun run;
    Verdict *loop =
        !(options->forced & LK_SKEWING) && chain_find_loop(&run, graph, first, end, SEEN_ROUNDS)
            ? judge_loop(launcher, &run)
            : NULL;
    double share = loop ? loop->share : INFINITY, limit = is_forced ? INFINITY : GAINFUL_SHARE;
    bool may_stream =
        !(options->disabled & LK_SKEWING) &&
        (is_forced ? !isfinite(share)
                   : graph->steps.items[first].binding->cells >= FEWEST_STREAMED_CELLS);
    Verdict *stream = may_stream ? judge_streams(launcher, graph, first, end) : NULL;
    int steps = 0;
    if (stream && stream->share < fmin(share, limit)) {
        chain_find(&run, graph, first, first + stream->steps);
        steps = launch(launcher, &run, stream, stream->choice.depth);
        graph->applied |= steps ? LK_SKEWING : 0;
    } else if (share < limit && cut_loop(launcher, &run, &loop->choice) >= 2) {
        steps = launch(launcher, &run, loop, run.rounds);
    }
    graph->applied |= steps ? LK_TIME_TILING : 0;
    return steps;
}

/* To look for a chain takes the host longer than a small step takes the GPU. So it is not done
 * again where the same kernels have followed each other before, and have never had tiles. */
typedef struct Precedent {
    int refusals;
    bool had_tiles;
} Precedent;

static Precedent *precedent_for(Launcher *launcher, const Step *steps, int count) {
    uintptr_t key[MOST_CHAIN_STEPS + 3] = {(uintptr_t)steps->binding->cells,
                                           (uintptr_t)least(count / MOST_CHAIN_STEPS, 2),
                                           launcher->options->disabled};
    for (int i = 0; i < least(count, MOST_CHAIN_STEPS); i++)
        key[3 + i] = steps[i].binding ? (uintptr_t)steps[i].binding->kernel : 1;
    void **known = launcher_cached(launcher, (const void *)precedent_for, key, sizeof key);
    if (!*known)
        *known = NEW(&launcher->lasting, Precedent);
    return *known;
}

int launch_tiles(Launcher *launcher, Graph *graph, int first, int end) {
    const lk_run_options *options = launcher->options;
    const Step *step = &graph->steps.items[first];
    if (options->disabled & LK_TIME_TILING || end - first < 2 || !step->binding ||
        !(options->tile_depth ||
          (launcher->device->adapter.is_hardware && repays_new_kernel(step))) ||
        !suits_tiles(launcher, step))
        return 0;
    Precedent *precedent = precedent_for(launcher, step, end - first);
    if (precedent->refusals == MOST_REFUSALS && !options->tile_depth)
        return 0;
    int steps = launch_best(launcher, graph, first, end);
    precedent->had_tiles |= steps > 0;
    precedent->refusals += !precedent->had_tiles;
    return steps;
}
