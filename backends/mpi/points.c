#include "backends/mpi/points.h"

#include <string.h>

#include "backends/mpi/local.h"
#include "backends/mpi/sample.h"
#include "base/memory.h"
#include "base/numbers.h"

#define FOR_EACH_STEP(step, piece)                                                                 \
    for (const Step *step = &(piece)->graph->steps.items[(piece)->first];                          \
         (step) < &(piece)->graph->steps.items[(piece)->end]; (step)++)

/* Runs all of the step's cells, on replicas of what it has no stand-in for. */
static Partials run_whole(Cluster *cluster, const Step *step, Value *const *stand_ins) {
    Partials partials = partials_new(cluster, step);
    if (local_run_whole(cluster->local, &partials, stand_ins, (Part){0}))
        error_rethrow(cluster->ranks.error);
    return partials;
}

/* ---- Before the members ---- */

static void find_emits(Cluster *cluster, Sparse *patch) {
    const Step *step = patch->step;
    Value **stand_ins = NEW_ARRAY(&cluster->arena, Value *, step->input_count);
    stand_ins[patched_slot(step)] = local_nothing(cluster, step->values[patched_slot(step)]);
    Partials partials = run_whole(cluster, step, stand_ins);
    FOR_EACH (record, partials.slots[step->count - 1].records)
        add_emit(&cluster->points, *record);
    end_emits(patch, &cluster->points);
}

static void prepare_probe(Cluster *cluster, const Sparse *probe) {
    const Step *step = probe->step;
    for (int slot = step->input_count; slot < step->count; slot++) {
        Value *output = step->values[slot];
        Split whole = split_none(output->rank, output->extent);
        value_allocate(cluster, output, &whole, NULL);
    }
    if (!step->binding)
        return;
    Launch launch = {step->binding->domain, step->binding->scalars,
                     NEW_ARRAY(&cluster->arena, Window, step->count), .stop = &cluster->run->stop};
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        launch.windows[slot] =
            value_window(value, probe->sets[slot] ? NULL : value_distribution(value).replica);
    }
    find_reads(probe, launch, &cluster->points);
}

PointSets *points_find(Cluster *cluster, const Piece *piece, MemberState *members) {
    PointSets *sets = NEW_ARRAY(&cluster->arena, PointSets, piece->end - piece->first);
    FOR_EACH_STEP (step, piece) {
        if (!is_sparse(step))
            continue;
        Sparse sparse = add_point_sets(&cluster->arena, piece->graph, piece->first, sets, step);
        for (int slot = 0; step->binding && slot < step->input_count; slot++)
            if (!sparse.sets[slot])
                value_replicate(cluster, step->values[slot]);
        if (step->role == ROLE_PROBE)
            prepare_probe(cluster, &sparse);
        else if (step->binding)
            find_emits(cluster, &sparse);
    }
    for (int i = 0; i < piece->members.count; i++)
        members[i].sets = sets[piece->members.items[i].step - piece->members.items[0].step];
    return sets;
}

bool points_apply(void *member, int slot, const Window *window, const Box *made, const Box *owned) {
    const MemberState *state = member;
    FOR_EACH (set, state->sets)
        if (set->made_slot == slot &&
            !apply_point_set(set, state->partials.step, window,
                             state->partials.cluster->graph->math, made, owned))
            return false;
    return true;
}

/* ---- After them ---- */

static void share_reads(Cluster *cluster, const PointSets *sets, int count) {
    LIST(PointSet *) probed = {0};
    int total = 0;
    for (const PointSets *own = sets; own < sets + count; own++) {
        FOR_EACH (set, *own) {
            if (set->step->role != ROLE_PROBE || !set->points.count)
                continue;
            PUSH(&cluster->arena, probed, set);
            total += set->points.count;
        }
    }
    if (!total)
        return;
    Scalar *values = NEW_ARRAY(&cluster->arena, Scalar, total), *next = values;
    FOR_EACH (set, probed) {
        (*set)->read = memcpy(next, (*set)->read, sizeof(Scalar) * (size_t)(*set)->points.count);
        next += (*set)->points.count;
    }
    share_samples(cluster, values, total);
}

static void run_probe(Cluster *cluster, const Sparse *probe) {
    const Step *step = probe->step;
    Value **stand_ins = NEW_ARRAY(&cluster->arena, Value *, step->input_count);
    int64_t starts[step->input_count], bytes = 0;
    for (int slot = 0; slot < step->input_count; slot++) {
        starts[slot] = bytes;
        bytes += probe->sets[slot] ? round_up(value_bytes(step->values[slot]) + 1, CACHE_LINE) : 0;
    }
    char *room = cluster_stand_ins(cluster, bytes);
    for (int slot = 0; slot < step->input_count; slot++) {
        if (!probe->sets[slot])
            continue;
        const Value *value = step->values[slot];
        Box whole = value_box(value);
        Window window = value_window(value, room + starts[slot]);
        fill_stand_in(probe->sets[slot], &window);
        stand_ins[slot] = local_value(cluster, value, &whole, &whole, room + starts[slot]);
    }
    run_whole(cluster, step, stand_ins);
}

void probes_finish(Cluster *cluster, const Superstep *superstep, const PointSets *sets) {
    const Piece *piece = &superstep->piece;
    if (superstep->split.boxes)
        share_reads(cluster, sets, piece->end - piece->first);
    FOR_EACH_STEP (step, piece) {
        if (step->role != ROLE_PROBE)
            continue;
        Sparse probe = sparse_of(&cluster->arena, piece->graph, piece->first, sets, step);
        if (step->binding)
            run_probe(cluster, &probe);
        else
            scalar_store(step->values[1]->type, value_distribution(step->values[1]).data,
                         probe.sets[0]->read[0]);
    }
}
