#include "backends/mpi/backend.h"

#include "backends/mpi/built_in.h"
#include "backends/mpi/kernels.h"
#include "backends/reference/reference.h"

enum { BATCH_STEPS = 1024 };

static void begin(Backend *backend, Result *results, int count) {
    Cluster *cluster = (Cluster *)backend;
    cluster->results = results;
    cluster->result_count = count;
    cluster->held_bytes = 0;
    cluster->report = (lk_report){0};
    cluster->schedule[0] = '\0';
}

static void run(Backend *backend, Graph *graph) {
    Cluster *cluster = (Cluster *)backend;
    const Step *steps = graph->steps.items;
    cluster->graph = graph;
    FOR_EACH (group, graph->groups) {
        for (int first = group->first, taken = 1; first < group->end; first += taken, taken = 1) {
            lk_status stopped = (lk_status)atomic_load(&cluster->run->stop);
            if (stopped)
                error_throw(cluster->ranks.error, stopped, NOWHERE, "the run was stopped");
            if (steps[first].kind == STEP_KERNEL)
                taken = kernels_run(cluster, group, first);
            else
                built_in_run(cluster, &steps[first], first);
            for (int i = first; i < first + taken; i++)
                values_drop_dead(cluster, &steps[i], i);
            cluster_tidy(cluster);
        }
    }
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    built_in_read((Cluster *)backend, value, first, count, into);
    cluster_tidy((Cluster *)backend);
}

lk_view spread_share(const Cluster *cluster, const Spread *spread, lk_mpi_rows *rows) {
    lk_view share = spread->whole;
    Rows own = rows_of_rank(spread->starts, share.shape[0], cluster->ranks.own);
    *rows = (lk_mpi_rows){own.first, rows_count(own), share.shape[0], spread->starts != NULL};
    share.shape[0] = rows->count;
    share.data = spread->own;
    return share;
}

static lk_view lend_item(Backend *backend, const Value *value) {
    Cluster *cluster = (Cluster *)backend;
    Spread spread = value_spread(value);
    return spread_share(cluster, &spread, &cluster->item_rows);
}

static void deliver(Backend *backend) {
    Cluster *cluster = (Cluster *)backend;
    for (int i = 0; i < cluster->result_count; i++) {
        Result *result = &cluster->results[i];
        Value *value = result->value;
        if (!value)
            continue;
        if (!value->storage) { /* an argument, whose memory is the caller's */
            Value given = *value;
            value_allocate_from(cluster, value, value_spread(&given).starts, &given, false);
        }
        share_forget_copy(value->storage);
        result->owned = owned_hold(value->storage);
    }
}

static void drop(Backend *backend, Value *value) {
    value_drop((Cluster *)backend, value);
}

static void end(Backend *backend) {
    cluster_tidy((Cluster *)backend);
    arena_free(&((Cluster *)backend)->arena);
}

static void report(Backend *backend, lk_report *report) {
    const Cluster *cluster = (Cluster *)backend;
    const lk_report *found = &cluster->report;
    cluster->local->report(cluster->local, report);
    if (found->executor) {
        report->executor = found->executor;
        report->fallback_reason = found->fallback_reason;
        report->threads = found->threads;
        report->lanes = found->lanes;
    }
    report->compile_ms = found->compile_ms;
    report->peak_bytes = found->peak_bytes;
    report->schedule = cluster->schedule;
}

void backend_open(Cluster *cluster) {
    lk_run *own = cluster->run;
    cluster->backend =
        (Backend){BATCH_STEPS,
                  begin,
                  run,
                  read_elements,
                  deliver,
                  drop,
                  end,
                  report,
                  .takes = TAKES_VARIANTS | TAKES_DEFERRED,
                  .target = graph_target(&own->options, LK_SPECIALISE | LK_INVERT | LK_INLINE),
                  .ranked = &cluster->ranked};
    cluster->ranked = (Ranked){cluster->ranks.count, lend_item};
    cluster->interpreter = error_need(&own->error, reference_new(&own->error, &own->stop));
    cluster->local = error_need(
        &own->error, own->options.backend == LK_BACKEND_REFERENCE
                         ? reference_new(&own->error, &own->stop)
                         : services_of(cluster)->cpu_new(own->engine->machine, &own->options,
                                                         &own->error, &own->stop));
}

void backend_close(Cluster *cluster) {
    if (cluster->local)
        cluster->local->destroy(cluster->local);
    if (cluster->interpreter)
        cluster->interpreter->destroy(cluster->interpreter);
    arena_free(&cluster->arena);
    arena_free(&cluster->lasting);
}
