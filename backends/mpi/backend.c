#include "backends/mpi/backend.h"

#include "backends/mpi/built_in.h"
#include "backends/mpi/groups.h"
#include "backends/mpi/shard.h"
#include "backends/reference/reference.h"

enum { BATCH_STEPS = 1024 };
enum { USUAL_LANES = 16 }; /* for the passes, which must do the same on ranks of any processor */

static void begin(Backend *backend, Result *results, int count) {
    Cluster *cluster = (Cluster *)backend;
    cluster->results = results;
    cluster->result_count = count;
    cluster->held_bytes = 0;
    cluster->report = (lk_report){0};
    cluster->schedule[0] = '\0';
}

static void run_groups(void *context) {
    Cluster *cluster = context;
    FOR_EACH (group, cluster->graph->groups)
        group_run(cluster, group);
}

/* The walker drops its own values, but does not know of those that a pass has made. */
static void drop_unheld(Cluster *cluster) {
    FOR_EACH (step, cluster->graph->steps)
        for (int slot = step->input_count; slot < step->count; slot++)
            if (!step->values[slot]->holders)
                value_drop(cluster, step->values[slot]);
}

/* Every rank has heard of a fault by the time that it comes here. Which step and cell failed first
 * is known only in a replay, which takes one step at a time. */
static void run(Backend *backend, Graph *graph) {
    Cluster *cluster = (Cluster *)backend;
    cluster->graph = graph;
    cluster->points = (KnownPoints){.arena = graph->arena};
    cluster_stand_ins(cluster, 0);
    lk_status status = error_try(cluster->ranks.error, run_groups, cluster);
    backend->wants_replay =
        status == LK_ERROR_RUN && !backend->replaying && !cluster->ranks.have_failed;
    if (!status)
        return;
    drop_unheld(cluster);
    error_rethrow(cluster->ranks.error);
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    built_in_read((Cluster *)backend, value, first, count, into);
    cluster_tidy((Cluster *)backend);
}

static ArrayShare share_of(Cluster *cluster, const Distribution *array) {
    const lk_mpi_rows *rows = &cluster->item_rows;
    lk_view view = own_rows(cluster, array, &cluster->item_rows);
    return (ArrayShare){view, rows->first, rows->total, rows->is_split};
}

/* Items come several in a row, and no rank is to get more of them once one has declined. */
static ArrayShare lend(Backend *backend, const Value *value) {
    Cluster *cluster = (Cluster *)backend;
    ranks_agree(&cluster->ranks, LK_OK);
    Distribution array =
        value->storage ? value_in_rows(cluster, value)->array : value_distribution(value);
    cluster_tidy(cluster);
    return share_of(cluster, &array);
}

static ArrayShare adopt(Backend *backend, Value *value) {
    Cluster *cluster = (Cluster *)backend;
    Distribution array = value_give_rows(cluster, value);
    cluster_tidy(cluster);
    return share_of(cluster, &array);
}

static void add_up(Backend *backend, uint64_t *numbers, int count) {
    Ranks *ranks = &((Cluster *)backend)->ranks;
    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_UINT64_T, MPI_SUM,
                                  ranks->communicator));
}

static void deliver(Backend *backend) {
    Cluster *cluster = (Cluster *)backend;
    for (int i = 0; i < cluster->result_count; i++) {
        Result *result = &cluster->results[i];
        if (!result->value)
            continue;
        Shard *shard = value_in_rows(cluster, result->value);
        shard_forget_replica(shard);
        result->owned = owned_hold(&shard->owned);
    }
}

static void drop(Backend *backend, Value *value) {
    value_drop((Cluster *)backend, value);
}

static void end(Backend *backend) {
    Cluster *cluster = (Cluster *)backend;
    shard_release(cluster, cluster->aside);
    cluster->aside = NULL;
    cluster_tidy(cluster);
    cluster_stand_ins(cluster, 0);
    arena_free(&cluster->arena);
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
    cluster->backend = (Backend){BATCH_STEPS,
                                 begin,
                                 run,
                                 read_elements,
                                 deliver,
                                 drop,
                                 end,
                                 report,
                                 .takes = TAKES_VARIANTS | TAKES_DEFERRED | TAKES_ELEMENTS,
                                 .target = graph_target(&own->options, GRAPH_PASSES),
                                 .ranked = &cluster->ranked};
    cluster->ranked = (Ranked){cluster->ranks.count, cluster->ranks.own, lend, adopt, add_up};
    cluster->interpreter = error_need(&own->error, reference_new(&own->error, &own->stop));
    cluster->local = error_need(
        &own->error, own->options.backend == LK_BACKEND_REFERENCE
                         ? reference_new(&own->error, &own->stop)
                         : services_of(cluster)->cpu_new(own->engine->machine, &own->options,
                                                         &own->error, &own->stop));
    cluster->backend.target.lanes = USUAL_LANES;
}

void backend_close(Cluster *cluster) {
    if (cluster->local)
        cluster->local->destroy(cluster->local);
    if (cluster->interpreter)
        cluster->interpreter->destroy(cluster->interpreter);
    arena_free(&cluster->arena);
    arena_free(&cluster->lasting);
}
