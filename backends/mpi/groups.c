#include "backends/mpi/groups.h"

#include "backends/mpi/band.h"
#include "backends/mpi/built_in.h"
#include "backends/mpi/local.h"
#include "backends/mpi/sample.h"
#include "backends/mpi/sweep.h"
#include "graph/in_place.h"

static void replicate_tables(Cluster *cluster, const Step *step, const Transfers *transfers,
                             unsigned cuts) {
    for (int slot = 0; slot < step->input_count; slot++)
        if (transfer_with_cuts(&transfers->inputs[slot], cuts) == TRANSFER_TABLE)
            value_replicate(cluster, step->values[slot]);
}

/* ---- A superstep ---- */

/* A member by itself may write over an input that each cell reads only at its own place. */
static const Value *input_to_overwrite(Cluster *cluster, const Piece *piece, int slot,
                                       const Split *split) {
    const Step *step = piece->members.items[0].step;
    if (piece->members.count > 1 || cluster->backend.replaying)
        return NULL;
    int replaced =
        input_to_replace(step, piece->first, slot, cluster->run->options.disabled & LK_IN_PLACE);
    const Shard *shard = replaced < 0 ? NULL : step->values[replaced]->storage;
    return shard && atomic_load(&shard->owned.holders) == 1 && !shard->replica &&
                   step_consumes(step, piece->first, replaced) &&
                   splits_are_equal(cluster, &shard->array.split, split)
               ? step->values[replaced]
               : NULL;
}

static void allocate_outputs(Cluster *cluster, const Superstep *superstep, const Member *member) {
    const Piece *piece = &superstep->piece;
    const Step *step = member->step;
    Box owned = split_box(&superstep->split, cluster->ranks.own);
    Box cells = member_cells(superstep, member, &owned);
    for (int slot = step->input_count; slot < step->count; slot++) {
        if (step->binding->slots[slot].array->kind != ARRAY_OUTPUT)
            continue;
        const Grid *grid = &piece->grids.items[member->grids[slot]];
        if (!grid->outlives && piece->members.count > 1)
            continue;
        Split split = superstep_split_of(cluster, superstep, grid);
        Box computed = grid_box(piece, grid, &cells);
        const Value *input = input_to_overwrite(cluster, piece, slot, &split);
        if (input)
            value_allocate_from(cluster, grid->value, &split, input, true);
        else
            value_allocate(cluster, grid->value, &split, &computed);
    }
}

/* A fault in a replay ends the run. Any other asks for one. */
static void check_status(Cluster *cluster, const Superstep *superstep, lk_status status) {
    if (superstep->split.boxes) { /* or else a cell that fails here fails on every rank */
        status = ranks_vote(&cluster->ranks, status);
        if (status && (status != LK_ERROR_RUN || cluster->backend.replaying))
            ranks_fail(&cluster->ranks);
    }
    if (status)
        error_rethrow(cluster->ranks.error);
}

/* Once a coarse grid is small, repeating its work on every rank costs less than its halos would. */
static void replicate_coarse_grids(Cluster *cluster, const Superstep *superstep) {
    const Piece *piece = &superstep->piece;
    const Step *step = piece->members.items[0].step;
    int slot = input_to_follow(step, superstep->transfers);
    FOR_EACH (grid, piece->grids) {
        Value *value = grid->value;
        Split whole = split_none(value->rank, value->extent);
        if (slot >= 0 && grid->outlives && value_is_split(value) &&
            value_is_small(cluster, value) &&
            value->extent[0] + MOST_STAGGER < step->values[slot]->extent[0] &&
            2 * value_elements(value) <= value_elements(step->values[slot]))
            value_redistribute(cluster, value, &whole);
    }
}

static void run_superstep(Cluster *cluster, const Superstep *superstep) {
    const Piece *piece = &superstep->piece;
    int count = piece->members.count;
    MemberState *members = NEW_ARRAY(&cluster->arena, MemberState, count);
    Partials **partials = NEW_ARRAY(&cluster->arena, Partials *, count);
    for (int i = 0; i < count; i++) {
        const Member *member = &piece->members.items[i];
        members[i].partials = partials_new(cluster, member->step);
        partials[i] = &members[i].partials;
        replicate_tables(cluster, member->step, member_transfers(superstep, member),
                         superstep->cuts);
    }
    const PointSets *points = points_find(cluster, piece, members);
    FOR_EACH (member, piece->members)
        allocate_outputs(cluster, superstep, member);
    sweep_start(cluster, piece->members.items[0].step, piece->first, &superstep->split);
    check_status(cluster, superstep, bands_run(cluster, superstep, members));
    probes_finish(cluster, superstep, points);
    replicate_coarse_grids(cluster, superstep);
    combine_scalars(cluster, partials, count, !superstep->split.boxes);
    combine_arrays(partials[0], piece->first, !superstep->split.boxes);
}

/* ---- Steps ---- */

static void run_sampling(Cluster *cluster, const Step *step, int index,
                         const Transfers *transfers) {
    Value **stand_ins = NEW_ARRAY(&cluster->arena, Value *, step->input_count);
    replicate_tables(cluster, step, transfers, 0);
    for (int slot = 0; slot < step->input_count; slot++)
        if (transfers->inputs[slot].transfer == TRANSFER_SAMPLES)
            stand_ins[slot] = local_nothing(cluster, step->values[slot]);
    for (int slot = step->input_count; slot < step->count; slot++) {
        Value *output = step->values[slot];
        Split whole = split_none(output->rank, output->extent);
        if (step->binding->slots[slot].array->kind == ARRAY_OUTPUT)
            value_allocate(cluster, output, &whole, NULL);
    }
    Sampler sampler = {{cluster, .step = step}, stand_ins, .waits = transfers->has_open_loop};
    sampler_complete(&sampler);
    combine_scalars(cluster, (Partials *[]){&sampler.partials}, 1, true);
    combine_arrays(&sampler.partials, index, true);
}

/* Runs a step, and as many after it as its exchange serves. Returns where they end. */
static int run_from(Cluster *cluster, const Group *group, int first) {
    Step *step = &cluster->graph->steps.items[first];
    lk_status stopped = (lk_status)atomic_load(&cluster->run->stop);
    if (stopped)
        error_throw(cluster->ranks.error, stopped, NOWHERE, "the run was stopped");
    if (!step->binding) {
        built_in_run(cluster, step, first);
        return first + 1;
    }
    Transfers transfers = transfers_for(cluster, step);
    if (transfers.samples) {
        run_sampling(cluster, step, first, &transfers);
        return first + 1;
    }
    /* A small step that no piece has taken is the one member of its own. */
    Role role = step->role;
    Group alone = {first, first + 1, .ended_by = group->ended_by};
    step->role = ROLE_MEMBER;
    Superstep superstep =
        superstep_plan(cluster, role == ROLE_MEMBER ? group : &alone, first, transfers);
    run_superstep(cluster, &superstep);
    step->role = role;
    return superstep.piece.end;
}

/* Small steps that need nothing of the group's come first, as pieces are planned from their splits.
 */
void group_run(Cluster *cluster, const Group *group) {
    const Step *steps = cluster->graph->steps.items;
    for (int index = group->first; index < group->end; index++) {
        if (steps[index].role != ROLE_BEFORE)
            continue;
        run_from(cluster, group, index);
        values_drop_dead(cluster, &steps[index], index);
        cluster_tidy(cluster);
    }
    for (int first = group->first; first < group->end;) {
        int end = steps[first].role == ROLE_BEFORE ? first + 1 : run_from(cluster, group, first);
        for (int index = first; index < end; index++) {
            if (index > first && steps[index].role == ROLE_AFTER)
                run_from(cluster, group, index);
            values_drop_dead(cluster, &steps[index], index);
        }
        cluster_tidy(cluster);
        first = end;
    }
}
