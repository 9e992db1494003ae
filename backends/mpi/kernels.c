#include "backends/mpi/kernels.h"

#include "backends/mpi/sample.h"
#include "backends/mpi/share.h"
#include "base/numbers.h"
#include "graph/in_place.h"

enum { INTERIOR, LOW_END, HIGH_END, BANDS };
enum { LARGE_SHARE_CELLS = 1 << 21 };

static const Stage *last_stage(const Sweep *sweep) {
    return &sweep->stages.items[sweep->stages.count - 1];
}

/* A step by itself may write over an input that each cell reads only at its own place. */
static void allocate_output(Cluster *cluster, const Sweep *sweep, const Stage *stage, int slot) {
    const Step *step = stage->step;
    Value *output = step->values[slot];
    int replaced = sweep->stages.count == 1 && stage->starts && !cluster->backend.replaying
                       ? input_to_replace(step, sweep->first, slot,
                                          cluster->run->options.disabled & LK_IN_PLACE)
                       : -1;
    const Share *share = replaced < 0 ? NULL : step->values[replaced]->storage;
    if (share && atomic_load(&share->owned.holders) == 1 &&
        step_consumes(step, sweep->first, replaced) &&
        same_starts(cluster, share_spread(share).starts, stage->starts))
        value_allocate_from(cluster, output, stage->starts, step->values[replaced], true);
    else
        value_allocate_with_margin(cluster, output, stage->starts,
                                   sweep_margin(cluster, sweep, output->extent[0]));
}

static void prepare_values(Cluster *cluster, const Sweep *sweep) {
    FOR_EACH (stage, sweep->stages) {
        const Step *step = stage->step;
        for (int slot = 0; slot < step->input_count; slot++)
            if (stage->approach.inputs[slot].supply == SUPPLY_TABLE)
                value_gather(cluster, step->values[slot]);
        for (int slot = step->input_count; slot < step->count; slot++)
            if (step->binding->slots[slot].array->kind == ARRAY_OUTPUT &&
                sweep_keeps(sweep, step->values[slot]))
                allocate_output(cluster, sweep, stage, slot);
    }
}

/* The rows that can be computed from this rank's shares alone. They may be none. */
static Rows find_interior(const Cluster *cluster, const Sweep *sweep) {
    Rows interior = ALL_ROWS;
    FOR_EACH (stage, sweep->stages) {
        for (int slot = 0; slot < stage->step->input_count; slot++) {
            const Value *value = stage->step->values[slot];
            if (stage->approach.inputs[slot].supply != SUPPLY_HALO || sweep_makes(sweep, value))
                continue;
            Rows own = rows_of_rank(value_spread(value).starts, 0, cluster->ranks.own);
            if (own.first > 0 || sweep->wraps)
                interior.first = most(interior.first, own.first + sweep->depth);
            if (own.end < value->extent[0] || sweep->wraps)
                interior.end = least(interior.end, own.end - sweep->depth);
        }
    }
    const Binding *last = last_stage(sweep)->step->binding;
    if (last->kernel->rank == 1 && kernel_collects(last->kernel)) {
        if (interior.first != INT64_MIN)
            interior.first = round_up(interior.first, SUM_BLOCK);
        if (interior.end != INT64_MAX)
            interior.end = round_down(interior.end, SUM_BLOCK);
    }
    return interior;
}

/* Returns this rank's status, and in `last` a band that has the step's lists. */
static lk_status run_bands(Cluster *cluster, const Sweep *sweep, Harvest *harvest, Band *last) {
    Rows interior = find_interior(cluster, sweep);
    Rows limits[BANDS] = {interior, {INT64_MIN, interior.first}, {interior.end, INT64_MAX}};
    /* Faults and emits to arrays must come in cell order, and so in one band. */
    if (!sweep->exchanges || interior.first >= interior.end || cluster->backend.replaying ||
        kernel_scatters(harvest->step->binding->kernel) ||
        (!cluster->overlaps && band_fits_margins(cluster, sweep))) {
        limits[INTERIOR] = ALL_ROWS;
        limits[LOW_END] = limits[HIGH_END] = (Rows){0};
    }
    Band bands[BANDS];
    WantList wants = {0};
    for (int i = 0; i < BANDS; i++) {
        bands[i] = band_prepare(cluster, sweep, limits[i],
                                (Part){.context = harvest, .take_sinks = harvest_take}, &wants);
    }

    Exchange exchange = exchange_start(cluster, wants.items, wants.count);
    bool overlaps = !bands[INTERIOR].waits;
    lk_status status = overlaps ? band_run(cluster, &bands[INTERIOR]) : LK_OK;
    exchange_finish(cluster, exchange);
    for (int i = overlaps ? LOW_END : INTERIOR; i < BANDS && !status; i++)
        status = band_run(cluster, &bands[i]);
    *last = bands[INTERIOR];
    return status;
}

static void take_lists(Harvest *harvest, const LocalWork *work) {
    if (work->steps.count == 0)
        return;
    const Step *step = &work->steps.items[work->steps.count - 1];
    FOR_EACH (result, work->results)
        for (int slot = step->input_count; slot < step->count; slot++)
            if (result->value == step->values[slot])
                harvest->slots[slot].list = result->owned;
}

/* Which cell failed first is known only in a replay, which takes one step at a time. */
static void check_status(Cluster *cluster, const Stage *last, lk_status status) {
    if (last->starts) /* or else a cell that fails here fails on every rank */
        status = ranks_vote(&cluster->ranks, status);
    if (!status)
        return;
    cluster->backend.wants_replay = status == LK_ERROR_RUN && !cluster->backend.replaying;
    if (last->starts && !cluster->backend.wants_replay)
        ranks_fail(&cluster->ranks);
    error_rethrow(cluster->ranks.error);
}

static void run_sweep(Cluster *cluster, const Sweep *sweep) {
    const Stage *last = last_stage(sweep);
    prepare_values(cluster, sweep);
    Harvest harvest = harvest_new(cluster, last->step);
    Band band;
    if (last->approach.samples)
        band = sample_run(cluster, sweep, &harvest);
    else
        check_status(cluster, last, run_bands(cluster, sweep, &harvest, &band));
    take_lists(&harvest, &band.work);
    harvest_finish(&harvest, sweep->first + sweep->stages.count - 1, !last->starts);
}

/* A sweep of several passes over memory holds two more arrays than one process would. Where shares
 * are large that matters, and more exchanges do not. */
static Sweep choose_sweep(Cluster *cluster, const Group *group, int first) {
    const Step *steps = cluster->graph->steps.items;
    Sweep sweep = sweep_plan(cluster, steps, first, group->end);
    int count = sweep.stages.count;
    if (count == 1 || !sweep.exchanges || cluster->options.halo ||
        cluster->run->options.backend == LK_BACKEND_REFERENCE ||
        steps[first].binding->cells / cluster->ranks.count < LARGE_SHARE_CELLS)
        return sweep;
    count = local_steps_in_one_pass(cluster, &(Group){first, first + count, group->ended_by});
    sweep = sweep_plan(cluster, steps, first, first + ranks_least(&cluster->ranks, count));
    sweep.in_one_pass = sweep.stages.count > 1;
    return sweep;
}

int kernels_run(Cluster *cluster, const Group *group, int first) {
    Sweep sweep = choose_sweep(cluster, group, first);
    int count = sweep.stages.count;
    run_sweep(cluster, &sweep);
    lk_mpi_report *traffic = &cluster->ranks.traffic;
    if (sweep.exchanges && count > traffic->deepest_steps)
        traffic->deepest_steps = count;
    return count;
}
