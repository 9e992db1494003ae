/* The backend's table of calls. */
#include "backends/cpu/cpu.h"

#include <string.h>

#include "backends/cpu/executor.h"
#include "backends/cpu/rewrites.h"
#include "backends/cpu/tiling.h"
#include "base/memory.h"
#include "base/numbers.h"

enum {
    BATCH_STEPS = 384
}; /* a multiple of the likely tile depths, and small enough to stay in cache */

static void begin(Backend *backend, Result *results, int count) {
    Executor *executor = (Executor *)backend;
    executor->results = results;
    executor->result_count = count;
    executor->is_last_batch = executor->has_loans = executor->has_fortran_loans = false;
    executor->copied_bytes = executor->interpreted_steps = 0;
    executor->peak_bytes = executor->most_shares = executor->notes.count = 0;
    executor->compile_seconds = 0;
    backend->float_exceptions = 0;
    executor->graphs_run = 0;
    executor->lone.code = NULL;
    if (count > executor->most_results) {
        executor->outputs = NEW_ARRAY(&executor->lasting, Buffer, count);
        executor->most_results = count;
    }
    for (int i = 0; i < count; i++)
        executor->outputs[i] = (Buffer){.data = results[i].output.data,
                                        .bytes = view_bytes(&results[i].output),
                                        .is_output = true,
                                        .is_busy = results[i].is_streamed};
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    if (((Executor *)backend)->is_dry)
        memset(into, 0, (size_t)(count * type_size(value->type)));
    else if (value->rank == 0)
        memcpy(into, &value->single, (size_t)type_size(value->type));
    else
        copy_now((Executor *)backend, (Span){window_dense(into, value->type, 1, &count), 1, 0},
                 (Span){window_of(value), value->rank, first}, count, value->type);
}

static void end(Backend *backend) {
    Executor *executor = (Executor *)backend;
    executor->stop = executor->runs_stop;
    executor->faults = 0;
    team_release_helpers(executor->team);
    end_batch(executor);
    while (executor->stand_ins.count)
        memory_free(executor->stand_ins.items[--executor->stand_ins.count].data);
    while (executor->busy)
        free_buffer(executor, executor->busy);
    return_buffers(executor);
    executor->workspaces = NULL;
    executor->workspace_bytes = 0;
}

static void report(Backend *backend, lk_report *report) {
    Executor *executor = (Executor *)backend;
    report->backend = "cpu";
    report->executor = executor->most_shares > 1 ? "fused-threaded" : "fused-sync";
    report->threads = (int)most(executor->most_shares, 1);
    report->lanes =
        executor->options.lanes ? executor->options.lanes : executor->machine->provider.lanes;
    report->compile_ms = 1e3 * executor->compile_seconds;
    report->peak_bytes = (uint64_t)executor->peak_bytes;
    report->copied_bytes += (uint64_t)executor->copied_bytes;
    report->float_exceptions = backend->float_exceptions;
    report->schedule = notes_text(&executor->notes);
    report->interpreted_steps = (uint64_t)executor->interpreted_steps;
    if (report->interpreted_steps && report->interpreted_steps >= report->steps)
        report->executor = "interpreter";
    if (!report->fallback_reason && report->interpreted_steps)
        report->fallback_reason = "a kernel was interpreted, having done too little work so far to "
                                  "repay waiting for its machine code";
    FOR_EACH (known, executor->codes)
        if (!report->fallback_reason && known->code->is_unoptimised)
            report->fallback_reason = "a kernel is too large to optimise: split it, or use a loop";
    if (!report->fallback_reason && executor->most_shares <= 1 && executor->processor.threads > 1)
        report->fallback_reason = "no pass had enough work to share among threads";
}

static void destroy(Backend *backend) {
    Executor *executor = (Executor *)backend;
    team_free(executor->team);
    arena_free(&executor->arena);
    arena_free(&executor->lasting);
    memory_free(executor);
}

Backend *cpu_new(Machine *machine, const lk_run_options *options, Error *error, StopFlag *stop) {
    Executor *executor = memory_new(sizeof *executor);
    if (!executor)
        return NULL;
    executor->backend = (Backend){BATCH_STEPS, begin, run_graph, read_elements,     deliver_results,
                                  drop_value,  end,   report,    .destroy = destroy};
    executor->backend.takes = TAKES_VARIANTS | TAKES_DEFERRED | TAKES_ELEMENTS | TAKES_REPETITION;
    executor->backend.target = graph_target(options, GRAPH_PASSES);
    executor->backend.target.lanes = options->lanes ? options->lanes : machine->provider.lanes;
    executor->backend.target.shares_memory = executor->backend.target.has_whole_arrays = true;
    executor->backend.target.coarsens = executor->backend.target.sums_by_cell = true;
    executor->backend.borrower = &CPU_BORROWER;
    executor->machine = machine;
    executor->options = *options;
    executor->error = executor->arena.error = executor->lasting.error = error;
    executor->stop = executor->runs_stop = stop;
    executor->processor = machine_processor(machine, options);
    executor->team = team_create(machine->pool, executor->processor.threads);
    if (executor->team)
        return &executor->backend;
    memory_free(executor);
    return NULL;
}

void cpu_make_dry(Backend *backend) {
    ((Executor *)backend)->is_dry = true;
}

void cpu_let_interpret(Backend *backend, bool may_interpret) {
    ((Executor *)backend)->may_interpret = may_interpret;
}

void cpu_describe(Backend *backend) {
    ((Executor *)backend)->describes = true;
}

const StepSchedule *cpu_schedules(const Backend *backend) {
    return ((const Executor *)backend)->schedules;
}

int cpu_steps_in_one_pass(Backend *backend, Graph *graph, const Group *group) {
    Executor *executor = (Executor *)backend;
    executor->graph = graph;
    const TiledPiece *tiled = choose_piece(executor, group, group->first);
    return tiled ? tiled->front->piece.end - group->first : 1;
}

bool cpu_lone_launch(const Backend *backend, LoneLaunch *launch) {
    const Executor *executor = (const Executor *)backend;
    bool is_alone = executor->lone.code && executor->graphs_run == 1 && !executor->peak_bytes &&
                    !executor->copied_bytes && !executor->compile_seconds;
    if (is_alone)
        *launch = executor->lone;
    return is_alone;
}

int cpu_buffer_count(const Backend *backend) {
    return ((const Executor *)backend)->buffer_count;
}

void cpu_count(Backend *backend, CpuCounter *counter, void *context) {
    Executor *executor = (Executor *)backend;
    executor->counter = counter;
    executor->counter_context = context;
    /* Tiles compute their overlaps twice, and run probes out of turn. A derived
     * kernel's counts would not be the user's. */
    executor->options.disabled |= LK_TIME_TILING | LK_FUSION;
    backend->target.allowed = backend->target.forced = 0;
}

void cpu_observe(Backend *backend, CpuObserver *observer, CpuMergeObserver *merge_observer,
                 void *context) {
    ((Executor *)backend)->merge_observer = merge_observer;
    ((Executor *)backend)->observer = observer;
    ((Executor *)backend)->observer_context = context;
}
