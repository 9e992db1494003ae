/* Decides whether a pipeline starts at a step, how deep it is, and how large its tiles are. */
#include <math.h>

#include "backends/cpu/pipeline.h"
#include "backends/cpu/prefetch.h"
#include "graph/footprint.h"
#include "ir/access.h"

enum { DEEPEST_PIPELINE = 192 /* members */, SMALLEST_STEP = 1 << 15 };
enum { LANE_UNIT = 16, WIDE_ROW = 6000 };
enum { SHORT_GROUP = 24 };  /* steps; overlapped tiles make the best of a longer one on two axes */
enum { SLICE_CYCLES = 30 }; /* to plan one, while the other threads wait */
enum { SHORTEST_SLICE = 128 }; /* cells; planning a shorter one takes as long as running it */
enum { LONGEST_LAG = 4096 };   /* slices; no cache holds more */
static const double HOPELESS_SHARE = 1.3; /* so that deeper pieces are not worth planning */
/* What the strip before has left comes in short runs, which wait for the third cache on any chip.
 */
static const double EDGE_BYTE_CYCLES = 0.1;
/* Long runs from a near third cache mostly arrive while the arithmetic goes on. More is felt as one
 * member's box fills the second. */
static const double NEAR_MISSES_FELT = 0.4;
static const double HIDDEN_WRITES = 0.8; /* of their time, where their lines are prefetched */
/* Each thread in a line waits whenever any before it is held up. This is for each past the second.
 */
static const double DELAY_SHARE = 0.07;
enum { FORCED_DEPTH = 8, LONGEST_ADVANCE = 256 };

/* What a piece's members do, summed. */
typedef struct Load {
    double compute, spare;
    double passed_bytes, reread_bytes; /* the last, if no row stays for the next front */
    int arrays;
    double slices;
    double widest_bytes; /* that one member reads again */
} Load;

static void add_load(Executor *executor, Load *load, const Skew *skew) {
    const SkewedMember *member = &skew->members.items[skew->members.count - 1];
    const Step *step = member->step;
    double cells = (double)step->binding->cells, touched = 0;
    const Code *code = code_for(executor, step->binding->kernel);
    load->compute += cell_cycles(step, code) * cells;
    load->spare += spare_cycles(step, code) * cells;
    for (int slot = 0; slot < step->count; slot++) {
        int along = member->slicing.axis[0];
        int axis =
            along == NO_AXIS ? NO_AXIS : axis_following(step->binding->slots[slot].array, along);
        Reach reach = binding_stencil(step->binding, slot, axis, along);
        const Value *value = step->values[slot];
        double bytes = (double)value_bytes(value);
        if (value_elements(value) >= skew->cells) /* a slab's reads of a whole grid */
            bytes *= fmin(cells / (double)skew->cells, 1);
        int span = reach_is_tight(reach) ? reach.high - reach.low : 0;
        load->passed_bytes += bytes;
        load->reread_bytes += bytes * span;
        touched += span > 1 ? bytes * (1 + span) : 0;
    }
    load->arrays += step->count;
    load->slices += member->slicing.layers * (member->slicing.count[0] + member->slicing.count[1]);
    load->widest_bytes = fmax(load->widest_bytes, touched);
}

static double working_bytes(const SkewedMember *last) {
    return last->held_bytes - last->spent_bytes;
}

/* The chips whose third cache is far have a slow second one too, which independent strips can avoid
 * by being narrow. */
static double l2_slowness(const Processor *processor, const SkewedMember *last) {
    return last->is_independent && !processor->has_near_l3 ? 2.5 : 1;
}

/* For all threads together. */
static double pipeline_cycles(const Executor *executor, const Pipeline *pipeline,
                              const Load *load) {
    const Processor *processor = &executor->processor;
    const Skew *skew = pipeline->skew;
    const SkewedMember *last = &skew->members.items[pipeline->members - 1];
    double shares = pipeline->shares, length = (double)skew->extent[0];
    double width = (double)skew->extent[1] / pipeline->strips;
    double plane = fmin((width + last->reach[1]) / (double)skew->extent[1], 1) / length;
    double live = working_bytes(last) * plane *
                  fmin(last->skew[0] + last->reach[0] + pipeline->advance, length);
    bool rereads = load->widest_bytes * plane > 0.75 * (double)processor->cache[1];
    double passed = load->passed_bytes + load->reread_bytes;
    double missed = (rereads ? load->passed_bytes + load->reread_bytes : load->passed_bytes) *
                    missed_byte_cycles(processor, live, pipeline->shares);
    double box = load->passed_bytes / pipeline->members * plane * pipeline->advance;
    if (processor->has_near_l3 && skew->rank > FRAME_AXES &&
        level_for(processor, live * shares) != LEVEL_MEMORY)
        missed *= fmin(NEAR_MISSES_FELT + 0.1 * box / (double)processor->cache[1], 1);
    double edges = pipeline->strips > 1 ? (last->skew[1] + last->reach[1] / 2.0) / width : 0;
    double hidden = HIDDEN_WRITES * load->spare / load->compute;
    double restarts = skew->rank == FRAME_AXES && pipeline->strips > 1 ? RESTART_CELLS / width : 0;
    double outside =
        (last->held_bytes + (1 - hidden) * last->written_bytes) *
        (byte_cycles(processor, working_bytes(last)) * (1 + restarts) + EDGE_BYTE_CYCLES * edges);
    double fronts = ceil((length + last->skew[0]) / pipeline->advance);
    double calls = (CALL_CYCLES * pipeline->members + STREAM_CYCLES * load->arrays) * fronts *
                   pipeline->strips;
    if (skew->rank > FRAME_AXES) /* a wider core does not start its streams any sooner */
        calls *= processor->pace;
    double rows =
        skew->rank == FRAME_AXES ? ROW_CYCLES * pipeline->members * length * pipeline->strips : 0;
    double near = l2_slowness(processor, last) *
                  fmax(passed * tile_byte_cycles(processor, live),
                       (last->held_bytes + last->written_bytes) * L2_BYTE_CYCLES);
    double busy = load->compute + calls + rows + near + missed;
    double cycles = with_prefetches(busy, load->spare, outside) +
                    shares * pass_cycles(pipeline->shares) +
                    !executor->can_repeat * SLICE_CYCLES * shares * load->slices;
    if (last->is_independent || pipeline->shares == 1)
        return cycles;
    /* The last thread starts late, and strips differ by a slice. */
    double full_fronts = pipeline->strips / shares * fmax(length / pipeline->advance, 1);
    double unit = skew->rank == FRAME_AXES ? (double)skew->lane_unit : 1;
    return cycles * (1 + DELAY_SHARE * (shares - 2)) * (full_fronts + shares - 1) / full_fronts *
               (1 + 0.3 * unit / width) +
           fronts * pipeline->strips * pass_cycles(2) / 4;
}

/* Returns its time as a share of the steps' one by one. */
static double size_tiles(const Executor *executor, Pipeline *pipeline, const Load *load) {
    const Skew *skew = pipeline->skew;
    const SkewedMember *last = &skew->members.items[pipeline->members - 1];
    int64_t slices =
        ceiling_divide(skew->extent[1], skew->rank == FRAME_AXES ? skew->lane_unit : 1);
    Pipeline tried = *pipeline;
    tried.shares = (int)least(shares_for(executor, load->compute, skew->cells), slices);
    double best = INFINITY;
    for (int rounds = 1; (int64_t)rounds * tried.shares <= slices; rounds += 1 + rounds / 4) {
        tried.strips = rounds * tried.shares;
        for (tried.advance = skew->rank == FRAME_AXES ? 4 : 1; tried.advance <= LONGEST_ADVANCE;
             tried.advance *= 2) {
            double cycles = pipeline_cycles(executor, &tried, load);
            if (cycles < best)
                *pipeline = tried;
            best = fmin(best, cycles);
        }
    }
    int threads = shares_for(executor, load->compute / pipeline->members, skew->cells);
    double each = working_bytes(last) / threads;
    double inside = l2_slowness(&executor->processor, last) *
                    (load->passed_bytes + load->reread_bytes) *
                    tile_byte_cycles(&executor->processor, each);
    double memory = load->passed_bytes * missed_byte_cycles(&executor->processor, each, threads);
    return best / pipeline->shares /
           (step_by_step_cycles(load->compute + inside, memory) / threads +
            pipeline->members * pass_cycles(threads));
}

static Skew *new_skew(Executor *executor, const Graph *loose, const Group *group, int first) {
    const Step *step = &loose->steps.items[first];
    bool is_wide = type_size(step->values[step->count - 1]->type) == 1 ||
                   (!executor->can_repeat && /* or else planning is free */
                    step->binding->domain.high[step->binding->kernel->rank - 1] >= WIDE_ROW);
    return skew_new(loose, group, first,
                    is_forced(executor, LK_SKEWING) ? 1
                    : is_wide                       ? 4 * LANE_UNIT
                                                    : LANE_UNIT,
                    !(executor->options.disabled & LK_IN_PLACE), &executor->slice_reads);
}

/* A piece ends where a loop's round does, so that the next starts as it did. */
static bool may_end(const Skew *skew, const Group *group) {
    return skew->end == group->end || skew->graph->steps.items[skew->end].begins_round ||
           skew->graph->steps.items[skew->end].role != ROLE_MEMBER;
}

/* Tries each depth from `shallowest` to `deepest`, or the first past that. Returns the best's share
 * of the time. */
static double size_pipeline(Executor *executor, Skew *skew, const Group *group, int shallowest,
                            int deepest, Pipeline *best) {
    double best_share = INFINITY;
    Load load = {0};
    bool goes_on = true;
    while (goes_on && skew_extend(skew, group) &&
           !skew->members.items[skew->members.count - 1].waits_for_all) {
        Pipeline tried = {skew, skew->members.count, .end = skew->end};
        add_load(executor, &load, skew);
        bool is_last = skew->end == group->end || tried.members == DEEPEST_PIPELINE;
        if (!is_last && (tried.members < shallowest || !may_end(skew, group)))
            continue;
        double share = size_tiles(executor, &tried, &load);
        if (share < 0.98 * best_share) {
            best_share = share;
            *best = tried;
        }
        goes_on = !is_last && tried.members < least(deepest, 3 * best->members + 8) &&
                  skew->members.items[tried.members - 1].skew[0] < LONGEST_LAG &&
                  (share < HOPELESS_SHARE || tried.members < SHORT_GROUP / 2);
    }
    return best_share;
}

static const Pipeline *forced_pipeline(Executor *executor, Skew *skew, const Group *group) {
    int depth = executor->options.tile_depth ? executor->options.tile_depth : FORCED_DEPTH;
    while (skew->members.count < least(depth, DEEPEST_PIPELINE) && skew_extend(skew, group))
        continue;
    int shares = shares_for(executor, INFINITY, skew->cells);
    int64_t width = most(forced_tile(executor, skew->rank - 2), 1);
    Pipeline pipeline = {skew,
                         skew->members.count,
                         skew->end,
                         shares,
                         (int)round_up(ceiling_divide(skew->extent[1], width), shares),
                         .advance = (int)most(forced_tile(executor, skew->rank - 1), 1)};
    return arena_copy(&executor->arena, &pipeline, sizeof pipeline);
}

/* They lose little to their halos on two axes, and nothing where the first has none. */
static bool suits_overlapped_tiles(const Skew *skew, const Group *group, const Group *tight) {
    if (tight->end < group->end && tight->end - skew->first <= SHORT_GROUP)
        return tight[1].end - tight[1].first > SHORT_GROUP; /* which is chosen for by itself */
    bool has_halo = false;
    for (int index = skew->first; index < least(tight->end, skew->first + SHORT_GROUP); index++) {
        const Step *step = &skew->graph->steps.items[index];
        bool is_member = step->binding && step->role == ROLE_MEMBER;
        for (int slot = 0; is_member && slot < step->input_count; slot++) {
            Reach reach = binding_stencil(step->binding, slot,
                                          axis_following(step->binding->slots[slot].array, 0), 0);
            has_halo |= reach.low || reach.high;
        }
    }
    return skew->rank == FRAME_AXES || !has_halo;
}

/* Reads that are no stencil are followed slice by slice, which on a few long rows takes longer than
 * the step does. */
static bool is_too_thin_to_plan(const Skew *skew, const Step *step) {
    enum { FEWEST_ROWS = 16 };
    if (skew->rank > FRAME_AXES || skew->extent[0] >= FEWEST_ROWS)
        return false;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Slot *input = &step->binding->slots[slot];
        if (value_elements(step->values[slot]) >= skew->cells &&
            !input->reach[input->array->rank - 1].bounded)
            return true;
    }
    return false;
}

static const Pipeline *best_pipeline(Executor *executor, const Graph *loose, const Group *group,
                                     const Group *tight, int first) {
    KnownTiling *known = known_tiling(executor, &loose->steps.items[first]);
    int left = DEEPEST_PIPELINE * 2;
    piece_end(loose, group, first, &left);
    bool is_known = known->skewed_from >= least(left, DEEPEST_PIPELINE / 2);
    if (left < 2 || (is_known && !known->skewed_depth))
        return NULL;
    Skew *skew = new_skew(executor, loose, group, first);
    if (!skew || skew->cells < SHORTEST_SLICE * skew->extent[0] ||
        is_too_thin_to_plan(skew, &loose->steps.items[first]) ||
        suits_overlapped_tiles(skew, group, tight))
        return NULL;
    Pipeline pipeline = {0};
    if (is_known) { /* what is left of a loop is shared evenly */
        int depth = known->skewed_depth;
        depth = left <= depth + depth / 4 ? left : left < 2 * depth ? (left + 1) / 2 : depth;
        size_pipeline(executor, skew, group, depth, depth, &pipeline);
    } else {
        double share = size_pipeline(executor, skew, group, 2, DEEPEST_PIPELINE, &pipeline);
        double rival = overlapped_share(executor, tight, first, pipeline.end);
        known = known_tiling(executor, &loose->steps.items[first]);
        known->skewed_from = left;
        known->skewed_depth = share < fmin(rival, 0.97) ? pipeline.members : 0;
    }
    return known->skewed_depth ? arena_copy(&executor->arena, &pipeline, sizeof pipeline) : NULL;
}

bool may_start_pipeline(const Executor *executor, const Step *step) {
    const lk_run_options *options = &executor->options;
    return step->binding && !step->part && is_enabled(executor, LK_SKEWING) &&
           is_enabled(executor, LK_TIME_TILING) && is_enabled(executor, LK_FUSION) &&
           (is_forced(executor, LK_SKEWING) ||
            (step->binding->cells >= SMALLEST_STEP && step->binding->kernel->rank >= FRAME_AXES &&
             !options->tile_depth && !options->tile[0]));
}

const Pipeline *choose_pipeline(Executor *executor, const Graph *loose, const Group *tight,
                                int first) {
    const Group *group = loose->groups.items;
    while (group->end <= first)
        group++;
    if (loose->steps.items[first].role != ROLE_MEMBER || group->end - first < 2)
        return NULL;
    Skew *skew = is_forced(executor, LK_SKEWING) ? new_skew(executor, loose, group, first) : NULL;
    const Pipeline *pipeline = skew ? forced_pipeline(executor, skew, group)
                                    : best_pipeline(executor, loose, group, tight, first);
    if (!pipeline || pipeline->members < 2)
        return NULL;
    Note note = {.is_skewed = true, .depth = pipeline->members, .rank = FRAME_AXES};
    note.tile[0] = pipeline->advance;
    note.tile[1] = ceiling_divide(pipeline->skew->extent[1], pipeline->strips);
    note_tiled(executor, note, loose, first, pipeline->end);
    uses(executor, LK_SKEWING, true);
    return pipeline;
}
