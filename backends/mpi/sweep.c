#include "backends/mpi/sweep.h"

#include <stdlib.h>

#include "backends/mpi/collect.h"
#include "backends/mpi/share.h"
#include "base/numbers.h"

/* A sweep of depth D repeats up to 3 D rows in each step, which this holds to an eighth of a share.
 * Past the deepest, the exchanges that are saved no longer matter. */
enum { ROWS_FOR_EACH_HALO_ROW = 24, DEEPEST_HALO = 96 };
enum { ROWS_FOR_EACH_MARGIN_ROW = 8 };

Rows stage_reads(const Stage *stage, int slot, Rows rows) {
    const Input *input = &stage->approach.inputs[slot];
    int64_t extent = stage->step->values[slot]->extent[0];
    if (rows_count(rows) == 0 || input->supply == SUPPLY_NONE || input->supply == SUPPLY_SAMPLED)
        return (Rows){0};
    if (input->supply != SUPPLY_HALO)
        return (Rows){0, extent};
    Box cells = stage->step->binding->domain;
    cells.low[0] = rows.first;
    cells.high[0] = rows.end;
    Box box = binding_box(stage->step->binding, slot, &cells);
    return box.low[0] < box.high[0] ? (Rows){box.low[0], box.high[0]} : (Rows){0};
}

/* How a value is split, or will be once the sweep has made it. */
static const int64_t *starts_of(const Sweep *sweep, const Value *value) {
    return sweep_makes(sweep, value) ? sweep->stages.items[value->first_step - sweep->first].starts
                                     : value_spread(value).starts;
}

/* A domain is split as an input of the same length is, so that only halos need to move. */
static const int64_t *split_domain(Cluster *cluster, const Sweep *sweep, const Stage *stage) {
    const Step *step = stage->step;
    int64_t extent = step->binding->domain.high[0];
    const int64_t *model = NULL;
    for (int slot = 0; slot < step->input_count && !model; slot++)
        if (step->values[slot]->extent[0] == extent &&
            stage->approach.inputs[slot].supply == SUPPLY_HALO)
            model = starts_of(sweep, step->values[slot]);
    model = model ? model : even_starts(cluster, extent);
    if (!kernel_collects(step->binding->kernel))
        return model;
    int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, cluster->ranks.count + 1);
    for (int rank = 0; rank <= cluster->ranks.count; rank++)
        starts[rank] = nearest_cut(step->binding, model[rank]);
    return starts;
}

static Stage plan_stage(Cluster *cluster, const Sweep *sweep, const Step *step) {
    bool *is_whole = NEW_ARRAY(&cluster->arena, bool, step->input_count);
    for (int slot = 0; slot < step->input_count; slot++)
        is_whole[slot] = !starts_of(sweep, step->values[slot]);
    Stage stage = {step, .approach = approach_kernel(cluster, step->binding, is_whole)};
    stage.starts = stage.approach.everywhere ? NULL : split_domain(cluster, sweep, &stage);
    return stage;
}

static void measure(const Cluster *cluster, Sweep *sweep, const Stage *stage) {
    int64_t depth = 0;
    for (int slot = 0; slot < stage->step->input_count; slot++) {
        const Input *input = &stage->approach.inputs[slot];
        if (input->supply != SUPPLY_HALO)
            continue;
        int64_t reach = most(-(int64_t)input->reach.low, input->reach.high);
        const int64_t *starts = starts_of(sweep, stage->step->values[slot]);
        bool is_local = reach == 0 && same_starts(cluster, starts, stage->starts);
        depth = most(depth, reach);
        sweep->wraps |= !is_local && input->reach.wraps;
        sweep->exchanges |= !is_local;
    }
    sweep->depth += depth;
}

/* Whether the stage's domain, and all that it reads nearby, have this many rows, give or take. */
static bool has_rows(const Stage *stage, int64_t extent, int64_t leeway) {
    bool has = llabs(stage->step->binding->domain.high[0] - extent) <= leeway;
    for (int slot = 0; slot < stage->step->input_count; slot++)
        has &= stage->approach.inputs[slot].supply != SUPPLY_HALO ||
               llabs(stage->step->values[slot]->extent[0] - extent) <= leeway;
    return has;
}

static int64_t deepest_halo(const Cluster *cluster, int64_t extent) {
    return cluster->options.halo
               ? least(cluster->options.halo, extent / 4)
               : least(extent / cluster->ranks.count / ROWS_FOR_EACH_HALO_ROW, DEEPEST_HALO);
}

int64_t sweep_margin(const Cluster *cluster, const Sweep *sweep, int64_t extent) {
    if (!sweep->exchanges || cluster->overlaps)
        return 0;
    int64_t share = extent / cluster->ranks.count;
    return most(deepest_halo(cluster, extent),
                least(sweep->depth, share / ROWS_FOR_EACH_MARGIN_ROW));
}

static bool may_join(const Cluster *cluster, const Sweep *sweep, const Stage *stage) {
    const Stage *first = &sweep->stages.items[0];
    if (stage->step->role != ROLE_MEMBER || stage->approach.samples ||
        !stage->starts != !first->starts)
        return false;
    if (!stage->starts)
        return true;

    Sweep longer = *sweep;
    measure(cluster, &longer, stage);
    int64_t extent = first->step->binding->domain.high[0];
    if (longer.depth > deepest_halo(cluster, extent) && longer.depth > sweep->depth)
        return false;
    /* Staggered grids differ by a row or two. Rows past the ends need one period for all. */
    int64_t leeway = longer.wraps ? 0 : 2;
    bool is_alike = has_rows(stage, extent, leeway);
    for (int i = 0; i < (longer.wraps == sweep->wraps ? 1 : sweep->stages.count); i++)
        is_alike &= has_rows(&sweep->stages.items[i], extent, leeway);
    return is_alike;
}

Sweep sweep_plan(Cluster *cluster, const Step *steps, int first, int end) {
    Sweep sweep = {.first = first};
    end = (int)least(end, (int64_t)first + cluster->local->batch_steps);
    for (const Step *step = &steps[first]; step < &steps[end]; step++) {
        if (step->kind != STEP_KERNEL)
            break;
        Stage stage = plan_stage(cluster, &sweep, step);
        if (sweep.stages.count && !may_join(cluster, &sweep, &stage))
            break;
        measure(cluster, &sweep, &stage);
        PUSH(&cluster->arena, sweep.stages, stage);
        if (step->role != ROLE_MEMBER || stage.approach.samples ||
            kernel_collects(step->binding->kernel))
            break;
    }
    return sweep;
}
