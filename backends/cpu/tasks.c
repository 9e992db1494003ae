/* The list of tasks, and running it on the team. */
#include "backends/cpu/executor.h"
#include "base/clock.h"
#include "base/numbers.h"

void check_stop_flag(Executor *executor) {
    int status = atomic_load_explicit(executor->stop, memory_order_relaxed);
    if (status == LK_ERROR_RUN && atomic_compare_exchange_strong(executor->stop, &status, 0))
        throw_fault(executor);
    if (status)
        error_throw(executor->error, (lk_status)status, NOWHERE, "the run was stopped");
}

int shares_for(const Executor *executor, double cycles, int64_t cells) {
    int grain = executor->options.grain;
    return grain ? (int)clamped(cells / grain, 1, executor->processor.threads)
                 : threads_for(&executor->processor, cycles);
}

NodeCounts *counts_for(const Worker *worker, const Step *step) {
    const Executor *executor = worker->executor;
    return executor->counter
               ? executor->counter(executor->counter_context, worker->number, step->binding->kernel)
               : NULL;
}

bool run_box(Worker *worker, const Step *step, const Code *code, const Launch *launch) {
    const Executor *executor = worker->executor;
    if (!executor->observer)
        return code_run(code, launch);
    double start = clock_seconds();
    bool succeeded = code_run(code, launch);
    executor->observer(executor->observer_context, worker->number, step,
                       box_cells(&launch->box, step->binding->kernel->rank), start,
                       clock_seconds());
    return succeeded;
}

void note_float_exceptions(Executor *executor) {
    unsigned raised = float_exceptions_take();
    if (raised & ~executor->backend.float_exceptions)
        executor->backend.float_exceptions |= raised;
}

static void do_item(void *context, int pass, int item, int number) {
    Executor *executor = context;
    const Task *task = executor->tasks.items[pass];
    Worker worker = {executor, number,
                     executor->workspaces
                         ? executor->workspaces->data + number * executor->workspace_bytes
                         : NULL};
    FloatMode mode = float_mode_enter(executor->math);
    float_exceptions_take();
    if (!task->run(task, item, &worker))
        stop_flag_raise(executor->stop, LK_ERROR_RUN);
    note_float_exceptions(executor);
    float_mode_restore(mode);
}

void throw_fault(Executor *executor) {
    executor->backend.wants_replay = !executor->backend.replaying;
    error_throw(executor->error, LK_ERROR_RUN, NOWHERE, "a kernel failed");
}

static void drop_tasks(Executor *executor) {
    executor->tasks.count = executor->passes.count = 0;
    executor->locality = (Locality){0};
}

void end_batch(Executor *executor) {
    drop_tasks(executor);
    FOR_EACH (logs, executor->logs)
        for (int i = 0; i < logs->count; i++)
            sink_free(&logs->sinks[i]);
    executor->logs.count = 0;
    executor->spans.count = executor->spans.capacity = 0;
    arena_reset(&executor->arena);
}

void repeat_tasks(Executor *executor, int times) {
    for (; times && executor->tasks.count && !executor->is_dry; times--)
        if (!team_run(executor->team, executor->passes.items, executor->passes.count, do_item,
                      executor, executor->stop))
            error_throw(executor->error, LK_ERROR_MEMORY, NOWHERE,
                        "a worker thread could not be started: the process is at its limit of "
                        "threads, or has no memory for the thread's stack");
    executor->can_repeat &= executor->tasks.count == 0;
    drop_tasks(executor);

    check_stop_flag(executor);
}

void flush_tasks(Executor *executor) {
    repeat_tasks(executor, 1);
}
