#include "backends/webgpu/reductions.h"

#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/team.h"
#include "base/numbers.h"
#include "ir/work.h"

enum {
    FOLDED_BLOCK = 8,
    MOST_FOLDED_TURNS = 1024,
    WARP_BITS = 5,
    FEWEST_OWN_ROUNDS = 4,   /* of a member of a team, so that they repay the combining */
    FEWEST_APART_ROUNDS = 16 /* the same, where one invocation for each cell would read in order */
};

static int bits_within(int64_t count, int most_bits) {
    return (int)least(63 - __builtin_clzll((uint64_t)most(count, 1)), most_bits);
}

/* ---- Folds ---- */

/* Finds the axes of the domain that a collector keeps, if the cells that differ only on those
 * emit, in their order, to elements that are evenly spaced and inside it. */
static bool find_fold(const Job *job, int slot, Fold *fold, unsigned *kept) {
    const Binding *binding = job->step->binding;
    const Slot *own = &binding->slots[slot];
    int64_t stride = 1, first = 0, spacing = 0, count = 1;
    *kept = 0;
    for (int axis = own->array->rank - 1; axis >= 0; stride *= own->extent[axis--]) {
        Reach reach = own->reach[axis];
        int along = reach.cell_axis;
        int64_t cells = along == NO_AXIS ? 1 : binding->domain.high[along];
        if (!reach.bounded ||

            reach.low != reach.high || reach.low < 0 || reach.low + cells > own->extent[axis])
            return false;
        first += reach.low * stride;
        if (along == NO_AXIS)
            continue;
        spacing = spacing ? spacing : stride;
        if (reach.times != 1 || reach.over != 1 || *kept & ((2U << along) - 1) ||
            stride != spacing * count)
            return false;
        *kept |= 1U << along;
        count *= cells;
    }
    *fold = (Fold){(uint32_t)count, .first = (uint32_t)first, .spacing = (uint32_t)spacing,
                   .has_start = own->array->from || count < stride};
    return true;
}

/* Returns the axes that are reduced, or none. */
static unsigned find_folds(Job *job) {
    const Step *step = job->step;
    unsigned all = (1U << job->key.kernel->rank) - 1, reduced = 0, kept = 0;
    if (step->count - step->input_count > MOST_FOLDED || !step->binding->cells ||
        step->binding->late & job->summary->late.emits)
        return 0;
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *array = step->binding->slots[slot].array;
        if (array->kind != ARRAY_COLLECTOR || !array->rank)
            continue;
        if (array->collect >= COLLECT_SET || step->values[slot]->planes ||
            !find_fold(job, slot, &job->folds[slot - step->input_count], &kept) || kept == all ||
            (reduced && reduced != (all & ~kept)))
            return 0;
        reduced = all & ~kept;
    }
    return reduced;
}

/* Blocks lie along the last axis if that is reduced, and otherwise along the longest that is. */
static int choose_folded_axis(const Binding *binding, unsigned reduced) {
    int last = binding->kernel->rank - 1, best = 31 - __builtin_clz(reduced);
    for (int axis = 0; axis < best && best != last; axis++)
        if (reduced >> axis & 1 && binding->domain.high[axis] > binding->domain.high[best])
            return axis;
    return best;
}

bool spread_for_folds(Job *job, bool plainly) {
    const Binding *binding = job->step->binding;
    const Summary *summary = job->summary;
    KernelShape *shape = &job->key.shape;
    shape->folded = find_folds(job);
    if (!shape->folded)
        return false;
    int axis = choose_folded_axis(binding, shape->folded);
    bool is_last = axis == binding->kernel->rank - 1;
    int64_t extent = binding->domain.high[axis], kept = 1;
    for (int each = 0; each < binding->kernel->rank; each++)
        kept *= shape->folded >> each & 1 ? 1 : binding->domain.high[each];
    bool is_simple = !summary->has_loops && !summary->has_locals;
    int64_t room = least(least(job_room(job), job_largest_block(job)), extent);
    int block = plainly || !is_simple ? 1 : 1 << bits_within(least(room, FOLDED_BLOCK), 31);
    int bits = is_last ? bits_within(extent / FOLDED_BLOCK, WARP_BITS) : 0;
    int64_t across = ceiling_divide(extent, block << bits);
    int64_t blocks = binding->cells / kept / extent * across;
    int64_t turns = is_simple ? clamped(job_room(job) / block, 1, MOST_FOLDED_TURNS) : 1;
    int64_t parts = ceiling_divide(blocks, turns);

    shape->direct = 0;
    shape->row_axis = is_last ? (int)most(axis - 1, 0) : axis;
    *(is_last ? &shape->columns : &shape->rows) = block;
    shape->folded_axis = axis;
    shape->folds_at_once = parts << bits == 1;
    for (int i = 0; i < job->key.kernel->results.count; i++) {
        job->folds[i].totals = (uint32_t)(parts << bits);
        job->folds[i].width_bits = (uint32_t)bits;
        shape->folds_at_once &= !job->folds[i].has_start;
    }
    job->groups = ceiling_divide(kept * parts << bits, GROUP_SIZE);
    job->fields = (KernelFields){.width_bits = (uint32_t)bits,
                                 .groups_across = (uint32_t)across,
                                 .lines = (uint32_t)kept,
                                 .turns = (uint32_t)blocks,
                                 .parts = (uint32_t)parts};
    return true;
}

/* ---- Teams ---- */

/* A loop whose bounds are in the data is taken to share out the arrays that it walks along. */
static double mean_rounds(const Job *job, const Team *team) {
    const Binding *binding = job->step->binding;
    if (!team->is_ragged)
        return likely_trips(team->loop, job->setup);
    return team->walked ? (double)value_elements(job->step->values[team->walked->slot]) /
                              (double)binding->cells
                        : GUESSED_TRIPS;
}

static bool collectors_suit_teams(const Job *job) {
    bool suit = !job->key.shape.private_bins;
    FOR_EACH (result, job->key.kernel->results)
        suit &= !collect_uses(&job->key.shape, result->array, METHOD_DIRECT);
    return suit;
}

bool spread_in_teams(Job *job) {
    const Binding *binding = job->step->binding;
    const lk_run_options *options = job->launcher->options;
    const Team *team = &job->summary->team;
    if (!team->loop || !binding->cells || options->disabled & LK_ROW_GROUPS ||
        !collectors_suit_teams(job) ||
        !(options->grain || job->launcher->device->adapter.is_hardware))
        return false;
    double rounds = binding->late ? GUESSED_TRIPS : mean_rounds(job, team);
    bool reads_together = team->walked && (team->is_ragged || !team->reads_across);
    int bits = bits_within(
        (int64_t)(rounds / (reads_together ? FEWEST_OWN_ROUNDS : FEWEST_APART_ROUNDS)), TEAM_BITS);
    int idle_bits = bits_within(BUSY_CELLS / binding->cells, TEAM_BITS);
    if (options->grain)
        bits = (int)most(bits, 1);
    else if (job->summary->shared_loads && job_room(job))
        return false;
    else
        bits = (int)least(bits, reads_together ? most(idle_bits, WARP_BITS) : idle_bits);
    if (!team->is_ragged && bits < (options->grain ? 1 : 2))
        return false;
    job->key.shape.teams = reads_together ? TEAMS_TOGETHER : TEAMS_APART;
    job->groups = ceiling_divide(binding->cells, GROUP_SIZE >> bits);
    job->fields = (KernelFields){.width_bits = (uint32_t)bits, .lines = (uint32_t)binding->cells};
    return true;
}
