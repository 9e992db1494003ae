/* Decides at each step whether a chain starts there, and how long it is. */
#include <math.h>
#include <string.h>

#include "cpu/chain.h"

/* Tries chains of growing length, and returns the best one's, or 1. */
static int choose_depth(Executor *executor, const Step *steps, int first, int count,
                        KnownTiling *known) {
    double best = 0.97; /* of the untiled time */
    int depth = 1;
    const Chain *longest = NULL;
    known->available = 1;
    for (int tried = 2; tried <= LONGEST_CHAIN; tried += tried < 6    ? 1
                                                         : tried < 12 ? 2
                                                         : tried < 24 ? 6
                                                         : tried < 48 ? 12
                                                                      : 48) {
        Chain *chain = find_chain(executor, steps, first, count, tried);
        if (chain->members.count <= known->available) {
            known->note = (Note){.reason = chain->stopped_by, .array = chain->stopped_at};
            break;
        }
        longest = chain;
        known->available = chain->members.count;
        double ratio = choose_tiling(executor, chain) / untiled_cycles(executor, chain);
        if (ratio < best) {
            best = 0.99 * ratio;
            depth = chain->members.count;
        }
    }
    if (longest && is_enabled(executor, LK_TIME_TILING))
        known->note = (Note){.reason = why_no_gain(executor, longest)};
    return depth;
}

static KnownTiling *known_tiling(Executor *executor, const Step *step) {
    const Binding *binding = step->binding;
    Box domain = binding->domain;
    if (step->part) /* parts of about one size share a choice */
        domain.low[0] = 1 + ilogb((double)(step->part->rows.end - step->part->rows.first));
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

static Chain *decline(Executor *executor, const Step *step, Note note) {
    note.kernels[0] = step->binding->kernel;
    note.steps = 1;
    notes_add(&executor->notes, &note);
    return NULL;
}

static void note_chain(Executor *executor, const Chain *chain) {
    Note note = {.repeats = chain->repeats, .depth = chain->members.count, .rank = chain->rank};
    for (int index = chain->first, count = 0; index < chain->end; index++) {
        const Binding *binding = chain->steps[index].binding;
        bool is_new = binding && count < NOTED_KERNELS;
        for (int i = 0; is_new && i < count; i++)
            is_new = note.kernels[i] != binding->kernel;
        if (is_new)
            note.kernels[count++] = binding->kernel;
        note.steps += binding != NULL;
    }
    memcpy(note.tile, chain->tiling.size, sizeof note.tile);
    notes_add(&executor->notes, &note);
}

Chain *choose_chain(Executor *executor, const Step *steps, int first, int count) {
    enum { SMALLEST_TILED = 2048, STEPS_BETWEEN_LOOKS = 1024 };
    const Step *step = &steps[first];
    int depth = (int)least(executor->options.tile_depth, LONGEST_CHAIN);
    if (!step->binding || executor->backend.replaying)
        return NULL;
    if (step->part && step->part->in_one_pass)
        depth = LONGEST_CHAIN;
    if (!is_enabled(executor, LK_TIME_TILING) && !is_enabled(executor, LK_FUSION))
        return decline(executor, step, (Note){.reason = "time tiling and fusion are switched off"});
    if (executor->options.tile_depth == 1)
        return decline(executor, step, (Note){.reason = "the tile depth is 1"});
    if (!depth && step_cells(step) < SMALLEST_TILED)
        return decline(executor, step,
                       (Note){.reason = "its domain is small enough to stay in cache"});

    if (!depth) {
        KnownTiling *known = known_tiling(executor, step);
        /* A choice that was made from few steps is made again, since the next loop may be longer.
         */
        bool was_limited = known->depth == known->available && known->depth < count - first &&
                           known->depth < LONGEST_CHAIN / 2;
        if (known->depth == 0 || (was_limited && known->skips-- <= 0)) {
            known->depth = choose_depth(executor, steps, first, count, known);
            known->skips = known->available == count - first
                               ? 0
                               : (int)least(STEPS_BETWEEN_LOOKS, (1 << 22) / step->binding->cells);
        }
        if (known->depth < 2)
            return decline(executor, step, known->note);
        /* What is left of a loop is shared evenly, so that no chain is much too short. */
        int left = find_chain(executor, steps, first, count, 2 * known->depth)->members.count;
        depth = left <= known->depth + known->depth / 4 ? left
                : left < 2 * known->depth               ? (left + 1) / 2
                                                        : known->depth;
    }
    Chain *chain = find_chain(executor, steps, first, count, depth);
    if (chain->members.count < 2)
        return decline(executor, step,
                       (Note){.reason = chain->stopped_by, .array = chain->stopped_at});
    if (!chain->repeats && !is_enabled(executor, LK_FUSION))
        return decline(executor, step, (Note){.reason = "fusion is switched off"});
    choose_tiling(executor, chain);
    note_chain(executor, chain);
    return chain;
}
