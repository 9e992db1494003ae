#include "backends/mpi/local.h"

#include <stdio.h>

#include "base/numbers.h"
#include "graph/group.h"

Value *local_value(Cluster *cluster, const Value *value, const Box *box, const Box *room,
                   const void *data) {
    Value *local = NEW(&cluster->arena, Value);
    *local = value_new(value->type, value->rank, value->extent);
    local->planes = value->planes;
    local->holders = room != NULL;
    local->host = data;
    local->box = arena_copy(&cluster->arena, box, sizeof *box);
    local->room = room ? arena_copy(&cluster->arena, room, sizeof *room) : NULL;
    return local;
}

Value *local_nothing(Cluster *cluster, const Value *value) {
    static const Box nowhere;
    return local_value(cluster, value, &nowhere, &nowhere, &nowhere);
}

Value *local_replica(Cluster *cluster, const Value *value) {
    Box whole = value_box(value);
    const char *replica = value_distribution(value).replica;
    return replica ? local_value(cluster, value, &whole, &whole, replica)
                   : local_nothing(cluster, value);
}

static Value *local_collector(Cluster *cluster, LocalWork *work, const Step *step, int slot) {
    const Value *value = step->values[slot];
    if (value->storage) { /* see sweep_start() */
        Distribution array = value_distribution(value);
        Box own = split_box(&array.split, cluster->ranks.own);
        return local_value(cluster, value, &own, &array.room, array.data);
    }
    if (step->binding->slots[slot].array->collect != COLLECT_LIST)
        return local_nothing(cluster, value);
    Value *local = NEW(&cluster->arena, Value);
    *local = value_new(value->type, value->rank, value->extent);
    local->holders = 1;
    PUSH(&cluster->arena, work->results, (Result){value_view(local), .value = local});
    return local;
}

void local_add_step(Cluster *cluster, LocalWork *work, const Step *step, Value **values,
                    const Part *part) {
    Step local = *step;
    Part *own = arena_copy(&cluster->arena, part, sizeof *part);
    own->take_sinks = kernel_collects(step->binding->kernel) ? partials_take : NULL;
    local.values = values;
    local.part = own;
    for (int slot = step->input_count; slot < step->count; slot++)
        if (step->binding->slots[slot].array->kind == ARRAY_COLLECTOR)
            values[slot] = local_collector(cluster, work, step, slot);
    PUSH(&cluster->arena, work->steps, local);
}

void local_take_lists(const LocalWork *work, Partials *partials) {
    FOR_EACH (result, work->results)
        partials->slots[step_slot(&work->steps.items[work->steps.count - 1], 0, result->value)]
            .list = result->owned;
}

lk_status local_run_whole(Backend *backend, Partials *partials, Value *const *stand_ins,
                          Part part) {
    Cluster *cluster = partials->cluster;
    const Step *step = partials->step;
    Value **values = NEW_ARRAY(&cluster->arena, Value *, step->count);
    for (int slot = 0; slot < step->count; slot++)
        if (step->binding->slots[slot].array->kind != ARRAY_COLLECTOR)
            values[slot] = slot < step->input_count && stand_ins[slot]
                               ? stand_ins[slot]
                               : local_replica(cluster, step->values[slot]);
    LocalWork work = {.backend = backend};
    part.box = part.counted = step->binding->domain;
    part.context = partials;
    if (step->binding->cells)
        local_add_step(cluster, &work, step, values, &part);
    lk_status status = local_run(cluster, &work);
    local_take_lists(&work, partials);
    return status;
}

typedef struct Attempt {
    Cluster *cluster;
    LocalWork *work;
} Attempt;

static void execute(void *context) {
    Cluster *cluster = ((Attempt *)context)->cluster;
    LocalWork *work = ((Attempt *)context)->work;
    Backend *backend = work->backend;
    backend->memory_limit = cluster->backend.memory_limit;
    backend->wants_replay = false;
    backend->replaying = cluster->backend.replaying;
    FOR_EACH (result, work->results)
        result->view = result->output;
    backend->begin(backend, work->results.items, work->results.count);
    Graph graph = {&cluster->arena, cluster->graph->math, work->steps, work->steps, .times = 1};
    link_steps(work->steps);
    find_groups(&graph, false, false);
    backend->run(backend, &graph);
    cluster->graph->applied |= graph.applied;

    int first = cluster->scratch.count;
    FOR_EACH (result, work->results) {
        result->view = value_view(result->value); /* a list's length is new */
        PUSH(&cluster->lasting, cluster->scratch, NULL);
    }
    backend->deliver(backend);
    FOR_EACH (result, work->results) {
        cluster->scratch.items[first++] = result->owned;
        cluster->held_bytes += result->owned ? view_bytes(&result->owned->view) : 0;
    }
}

/* The run's report has the totals, and the schedule of the longest work. */
static void add_to_report(Cluster *cluster, const LocalWork *work) {
    lk_report *total = &cluster->report, own = cluster->run->report;
    work->backend->report(work->backend, &own);
    total->compile_ms += own.compile_ms;
    total->peak_bytes =
        most((int64_t)total->peak_bytes, cluster->held_bytes + (int64_t)own.peak_bytes);
    if (work->backend != cluster->local)
        return;
    total->lanes = own.lanes;
    if (own.threads > total->threads) {
        total->threads = own.threads;
        total->executor = own.executor;
        total->fallback_reason = own.fallback_reason;
    }
    uint64_t cells = 0;
    FOR_EACH (step, work->steps)
        cells += (uint64_t)step_cells(step);
    if (cells > total->cells) {
        total->cells = cells;
        snprintf(cluster->schedule, sizeof cluster->schedule, "%s", own.schedule);
    }
}

int local_steps_in_one_pass(Cluster *cluster, const Group *group) {
    Backend *backend = cluster->local;
    backend->replaying = false;
    backend->begin(backend, NULL, 0);
    int count = services_of(cluster)->cpu_steps_in_one_pass(backend, cluster->graph, group);
    backend->end(backend);
    add_to_report(cluster, &(LocalWork){.backend = backend});
    return count;
}

lk_status local_run(Cluster *cluster, LocalWork *work) {
    if (work->steps.count == 0)
        return LK_OK;
    lk_status status = error_try(cluster->ranks.error, execute, &(Attempt){cluster, work});
    FOR_EACH (step, work->steps) {
        for (int slot = step->input_count; slot < step->count; slot++) {
            if (step->values[slot]->storage)
                work->backend->drop(work->backend, step->values[slot]);
            step->values[slot]->storage = NULL;
        }
    }
    work->backend->end(work->backend);
    add_to_report(cluster, work);
    return status;
}
