#include "backends/mpi/local.h"

#include <stdio.h>

#include "base/numbers.h"
#include "graph/group.h"

Value *local_value(Cluster *cluster, const Value *value, Rows rows, const void *host) {
    Value *local = NEW(&cluster->arena, Value);
    *local = value_new(value->type, value->rank, value->extent);
    local->holders = host != NULL;
    local->host = host;
    if (value->rank && value->extent[0] >= 0 && (rows.first != 0 || rows.end != value->extent[0]))
        local->rows = arena_copy(&cluster->arena, &rows, sizeof rows);
    return local;
}

void local_add_step(Cluster *cluster, LocalWork *work, const Step *step, Value **values,
                    const Part *part) {
    Step local = *step;
    local.values = values;
    local.part = part ? arena_copy(&cluster->arena, part, sizeof *part) : NULL;
    for (int slot = 0; slot < step->count; slot++) {
        values[slot]->last_step = work->steps.count;
        if (slot >= step->input_count)
            values[slot]->first_step = work->steps.count;
    }
    PUSH(&cluster->arena, work->steps, local);
}

static lk_view held_view(const Value *value, void *data) {
    lk_view view = value_view(value);
    if (value->rows)
        view.shape[0] = value->rows->end - value->rows->first;
    view.data = data;
    return view;
}

void local_add_result(Cluster *cluster, LocalWork *work, Value *value, char *memory) {
    value->holders = 1;
    PUSH(&cluster->arena, work->results, (Result){held_view(value, memory), .value = value});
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
    find_groups(&graph, false);
    backend->run(backend, &graph);
    cluster->graph->applied |= graph.applied;

    int first = cluster->scratch.count;
    FOR_EACH (result, work->results) {
        result->view = held_view(result->value, result->output.data); /* a list's length is new */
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
