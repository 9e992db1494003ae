#include "backends/cpu/sparse.h"

#include "base/numbers.h"
#include "graph/group.h"

typedef struct Job {
    Executor *executor;
    Sparse sparse;
} Job;

/* A launch over the whole step, with no memory for what the members make. */
static Launch launch_of(const Job *job) {
    const Step *step = job->sparse.step;
    Launch launch = {step->binding->domain, step->binding->scalars,
                     NEW_ARRAY(&job->executor->arena, Window, step->count),
                     .stop = job->executor->stop};
    for (int slot = 0; slot < step->count; slot++) {
        bool is_placed =
            slot < step->input_count ? !job->sparse.sets[slot] : step->role == ROLE_PROBE;
        launch.windows[slot] =
            is_placed ? window_of(step->values[slot]) : value_window(step->values[slot], NULL);
    }
    return launch;
}

static bool run_cells(void *context, Launch launch) {
    const Job *job = context;
    return run_box(&(Worker){.executor = job->executor}, job->sparse.step,
                   code_for(job->executor, job->sparse.step->binding->kernel), &launch);
}

/* On the run's own thread. */
static void run_step(Job *job, Launch launch) {
    Executor *executor = job->executor;
    const Step *step = job->sparse.step;
    launch.workspace =
        arena_alloc(&executor->arena,
                    (size_t)capped_product(step->binding->local_bytes,
                                           code_for(executor, step->binding->kernel)->group_cells));
    launch.counts = counts_for(&(Worker){.executor = executor}, step);
    if (!run_cells(job, launch) || (launch.sinks && has_lost_order(step, launch.sinks) &&
                                    !emit_cell_by_cell(step, launch, run_cells, job))) {
        flush_tasks(executor); /* which throws if the run was stopped */
        throw_fault(executor);
    }
}

static void find_emits(Job *job) {
    Executor *executor = job->executor;
    const Step *step = job->sparse.step;
    Launch launch = launch_of(job);
    launch.sinks = new_sinks(executor, step, 1);
    run_step(job, launch);
    Sink *sink = &launch.sinks[step->count - 1];
    sinks_check_memory(executor->error, sink, 1, 1);
    sink_visit(sink, add_emit, &executor->points);
    sink_free(sink);
    end_emits(&job->sparse, &executor->points);
}

/* Probes run one at a time, so all can have the same for a slot. */
static Window stand_in_for(Executor *executor, int slot, const Value *value) {
    FOR_EACH (known, executor->stand_ins)
        if (known->slot == slot && known->bytes == value_bytes(value))
            return dense_window(value, known->data);
    PUSH(&executor->lasting, executor->stand_ins,
         (struct StandIn){slot, .bytes = value_bytes(value)});
    void *data = executor->stand_ins.items[executor->stand_ins.count - 1].data =
        memory_new((size_t)most(value_bytes(value), 1));
    if (!data)
        throw_out_of_memory(executor->error, value_bytes(value), "an array");
    return dense_window(value, data);
}

static void list_reads(void *context) {
    const Job *job = context;
    find_reads(&job->sparse, launch_of(job), &job->executor->points);
}

static void prepare_probe(Job *job) {
    lk_status status = error_try(job->executor->error, list_reads, job);
    if (status == LK_ERROR_RUN) /* an earlier step may fail too */
        throw_fault(job->executor);
    if (status)
        error_rethrow(job->executor->error);
}

static void run_probe(Job *job) {
    Launch launch = launch_of(job);
    for (int slot = 0; slot < job->sparse.step->input_count; slot++) {
        const Value *value = job->sparse.step->values[slot];
        const PointSet *set = job->sparse.sets[slot];
        if (!set)
            continue;
        launch.windows[slot] = stand_in_for(job->executor, slot, value);
        fill_stand_in(set, &launch.windows[slot]);
    }
    run_step(job, launch);
}

PointSets *find_points(Executor *executor, const Graph *graph, int first, int end) {
    PointSets *sets = NEW_ARRAY(&executor->arena, PointSets, end - first);
    const Step *steps = graph->steps.items;
    for (const Step *step = steps + first; step < steps + end; step++) {
        for (int slot = step->input_count;
             step->role == ROLE_PROBE && step->binding && slot < step->count; slot++)
            place_value(executor, step->values[slot]);
        if (!is_sparse(step) || executor->is_dry)
            continue;
        Job job = {executor, add_point_sets(&executor->arena, graph, first, sets, step)};
        if (step->binding) {
            flush_tasks(executor);
            (step->role == ROLE_PATCH ? find_emits : prepare_probe)(&job);
        }
    }
    return sets;
}

void finish_probes(Executor *executor, const Graph *graph, int first, int end,
                   const PointSets *sets) {
    for (int index = first; index < end && !executor->is_dry; index++) {
        const Step *step = &graph->steps.items[index];
        if (step->role != ROLE_PROBE)
            continue;
        flush_tasks(executor);
        Job job = {executor, sparse_of(&executor->arena, graph, first, sets, step)};
        if (step->binding) {
            run_probe(&job);
        } else if (job.sparse.sets[0]) {
            step->values[1]->single = job.sparse.sets[0]->read[0];
        } else {
            schedule_built_in(executor, step, index);
        }
    }
}

bool apply_points(const PointSets *sets, const Step *member, const Window *windows, lk_math math,
                  const Box *made, const Box *owned) {
    FOR_EACH (set, *sets)
        if (!apply_point_set(set, member, &windows[set->made_slot], math, made, owned))
            return false;
    return true;
}

PointRows point_rows(const PointSets *sets) {
    PointRows rows = {INT64_MAX, INT64_MIN};
    FOR_EACH (set, *sets)
        if (set->points.count)
            rows = (PointRows){least(rows.low, point_row(set, 0)),
                               most(rows.high, point_row(set, set->points.count - 1) + 1)};
    return rows;
}
