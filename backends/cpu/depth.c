/* Decides at each step of a group whether a tiled piece starts there, and how deep it is. */
#include <math.h>
#include <string.h>

#include "backends/cpu/tiling.h"

enum { DEEPEST_PIECE = 128 /* members */, SMALLEST_TILED = 2048 };

static const Obstacle TILING_IS_OFF = {.reason = "time tiling is switched off"};

/* How many members there are to choose from, up to `wanted`, and why there are no more. */
static int count_members(const Executor *executor, const Group *group, int first, int wanted,
                         Obstacle *obstacle) {
    const Step *steps = executor->graph->steps.items;
    int end = piece_end(executor->graph, group, first, &wanted), count = 0;
    *obstacle = group->ended_by;
    for (int index = first; index < end && !is_enabled(executor, LK_TIME_TILING); index++) {
        for (int earlier = first; earlier < index && steps[index].role == ROLE_MEMBER; earlier++) {
            if (steps[earlier].binding &&
                steps[earlier].binding->kernel == steps[index].binding->kernel) {
                *obstacle = TILING_IS_OFF;
                return count;
            }
        }
        count += steps[index].role == ROLE_MEMBER;
    }
    return wanted;
}

static const Wavefront *front_of_depth(Executor *executor, const Group *group, int first,
                                       int depth) {
    return wavefront_of(executor, first, piece_end(executor->graph, group, first, &depth));
}

static int next_depth(int depth) {
    return depth + (depth < 6 ? 1 : depth < 12 ? 2 : depth < 24 ? 6 : depth < 48 ? 12 : 48);
}

/* The least depth from `wanted` on after which the first member's kernel comes again, so that a
 * piece ends where a loop's round does and keeps few arrays. Without one, all that are available.
 */
static int depth_in_rounds(const Executor *executor, int first, int wanted, int available) {
    const Step *start = &executor->graph->steps.items[first];
    bool has_repeated = false;
    int depth = 1;
    for (const Step *step = start + 1; depth < available; step++) {
        if (step->role != ROLE_MEMBER)
            continue;
        bool repeats = step->binding->kernel == start->binding->kernel;
        if (depth >= wanted && (repeats || !has_repeated))
            break;
        has_repeated |= repeats;
        depth++;
    }
    return depth;
}

/* Tries pieces of growing depth, and keeps the best one's, or 1. */
static void choose_depth(Executor *executor, const Group *group, int first, KnownTiling *known) {
    double best = 0.97; /* of the untiled time */
    const Wavefront *deepest = NULL;
    known->share = known->depth = 1;
    known->available = count_members(executor, group, first, DEEPEST_PIECE, &known->obstacle);
    double ratios[DEEPEST_PIECE + 1] = {1, 1}; /* by depth */
    for (int tried = 1; tried < known->available;) {
        int last = tried;
        tried = depth_in_rounds(executor, first, next_depth(tried), known->available);
        deepest = front_of_depth(executor, group, first, tried);
        double ratio = choose_tiling(executor, deepest).cycles / untiled_cycles(executor, deepest);
        while (last < tried)
            ratios[++last] = fmin(ratio, 1);
        int left_over = known->available < 3 * tried ? known->available % tried : 0;
        ratio += (fmax(ratios[left_over], ratio) - ratio) * left_over / known->available;
        if (ratio < best) {
            best = 0.99 * ratio;
            known->depth = tried;
            known->share = ratio;
        }
    }
    if (deepest && is_enabled(executor, LK_TIME_TILING))
        known->obstacle = (Obstacle){.reason = why_no_gain(executor, deepest)};
}

KnownTiling *known_tiling(Executor *executor, const Step *step) {
    const Binding *binding = step->binding;
    Box domain = binding->domain;
    if (step->part) /* parts of about one size share a choice */
        domain.low[0] = 1 + ilogb((double)step_cells(step));
    FOR_EACH (known, executor->tilings)
        if (known->kernel == binding->kernel && known->is_repeated == executor->can_repeat &&
            memcmp(&known->domain, &domain, sizeof(Box)) == 0)
            return known;
    enum { MOST_KNOWN = 64 };
    executor->tilings.count %= MOST_KNOWN;
    PUSH(&executor->lasting, executor->tilings,
         (KnownTiling){binding->kernel, executor->can_repeat, .domain = domain});
    return &executor->tilings.items[executor->tilings.count - 1];
}

/* A choice that was made from few steps is made again if there are more. */
static int best_depth(Executor *executor, const Group *group, int first, Obstacle *obstacle) {
    const Step *step = &executor->graph->steps.items[first];
    if (group->end - first == 1) {
        *obstacle = group->ended_by;
        return 1;
    }
    KnownTiling *known = known_tiling(executor, step);
    if (known->depth == 0 ||
        (known->available < least(group->end - first, DEEPEST_PIECE / 2) &&
         count_members(executor, group, first, known->available + 1, obstacle) > known->available))
        choose_depth(executor, group, first, known);
    if (known->available < 2) /* why there are no more is this group's own matter */
        return count_members(executor, group, first, 2, obstacle);
    *obstacle = known->obstacle;
    if (known->depth < 2)
        return 1;
    int left = count_members(executor, group, first, 2 * known->depth, obstacle);
    if (left == known->available)
        return known->depth;
    /* What is left of a loop is shared evenly, so that no piece is much too shallow. */
    int depth = left < 2 * known->depth ? (left + 1) / 2 : known->depth;
    depth = depth_in_rounds(executor, first, depth, left);
    return left <= known->depth + known->depth / 4 || left == depth + 1 ? left : depth;
}

static const TiledPiece *decline(Executor *executor, const Step *step, Obstacle obstacle) {
    if (obstacle.reason)
        notes_add(&executor->notes, &(Note){{step->binding->kernel},
                                            obstacle,
                                            .is_merged = step->merged[0] != NULL,
                                            .steps = step_sources(step)});
    return NULL;
}

double overlapped_share(Executor *executor, const Group *group, int first, int end) {
    const Step *steps = executor->graph->steps.items;
    double all = 1, tiled = 1;
    for (; first < end; first = group++->end) {
        Obstacle obstacle = {0};
        bool is_tiled =
            steps[first].role == ROLE_MEMBER && best_depth(executor, group, first, &obstacle) > 1;
        double share = is_tiled ? known_tiling(executor, &steps[first])->share : 1;
        for (const Step *step = &steps[first]; step < &steps[least(group->end, end)]; step++) {
            all += step->binding ? step_work(step) : 0;
            tiled += step->binding ? share * step_work(step) : 0;
        }
    }
    return tiled / all;
}

void note_tiled(Executor *executor, Note note, const Graph *graph, int first, int end) {
    for (int index = first, count = 0; index < end; index++) {
        const Step *step = &graph->steps.items[index];
        bool is_new = step->binding != NULL;
        for (int i = 0; is_new && i < count; i++)
            is_new = note.kernels[i] != step->binding->kernel;
        note.repeats |= !is_new && step->role == ROLE_MEMBER && note.is_skewed;
        if (is_new && count < NOTED_KERNELS)
            note.kernels[count++] = step->binding->kernel;
        note.steps += step->binding ? step_sources(step) : 0;
    }
    notes_add(&executor->notes, &note);
    uses(executor, note.repeats ? LK_TIME_TILING : LK_FUSION, true);
}

const TiledPiece *choose_piece(Executor *executor, const Group *group, int first) {
    const Step *step = &executor->graph->steps.items[first];
    int depth = (int)least(executor->options.tile_depth, DEEPEST_PIECE);
    if (!step->binding || step->role != ROLE_MEMBER || executor->backend.replaying)
        return NULL;
    if (step->part && step->part->in_one_pass)
        depth = DEEPEST_PIECE;
    if (!is_enabled(executor, LK_TIME_TILING) && !is_enabled(executor, LK_FUSION))
        return decline(executor, step,
                       (Obstacle){.reason = "time tiling and fusion are switched off"});
    if (executor->options.tile_depth == 1)
        return decline(executor, step, (Obstacle){.reason = "the tile depth is 1"});
    if (!depth && step_cells(step) < SMALLEST_TILED)
        return decline(executor, step,
                       (Obstacle){.reason = kernel_sweeps(step->binding->kernel)
                                                ? "it is a sweep"
                                                : "its domain is small enough to stay in cache"});

    Obstacle obstacle = {0};
    depth = depth ? count_members(executor, group, first, depth, &obstacle)
                  : best_depth(executor, group, first, &obstacle);
    if (depth < 2)
        return decline(executor, step, obstacle);
    const Wavefront *front = front_of_depth(executor, group, first, depth);
    if (!front->piece.repeats && !is_enabled(executor, LK_FUSION))
        return decline(executor, step, (Obstacle){.reason = "fusion is switched off"});
    TiledPiece tiled = {front, choose_tiling(executor, front)};
    const Piece *piece = &front->piece;
    Note note = {.repeats = piece->repeats, .depth = piece->members.count, .rank = piece->rank};
    memcpy(note.tile, tiled.tiling.size, sizeof note.tile);
    note_tiled(executor, note, piece->graph, first, piece->end);
    return arena_copy(&executor->arena, &tiled, sizeof tiled);
}
