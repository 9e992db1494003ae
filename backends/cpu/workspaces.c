/* Adds tasks, and gives each worker the workspace that they ask for. */
#include "backends/cpu/executor.h"
#include "base/numbers.h"

static void grow_workspaces(Executor *executor, int64_t bytes) {
    /* The old ones, and the buffers that the new ones were, must not be in use. */
    flush_tasks(executor);
    if (executor->workspaces)
        free_buffer(executor, executor->workspaces);
    executor->workspaces = NULL;
    executor->workspace_bytes = 0;
    bytes = round_up(bytes, 4096);
    executor->workspaces = take_buffer(executor, capped_product(bytes, executor->processor.threads),
                                       "the threads' local arrays and tiles");
    executor->workspace_bytes = bytes;
}

void add_task(Executor *executor, const Task *task, Pass pass, int64_t workspace_bytes) {
    if (workspace_bytes > executor->workspace_bytes) {
        grow_workspaces(executor, workspace_bytes);
        pass.after_neighbours = false;
    }
    PUSH(&executor->lasting, executor->passes, pass);
    PUSH(&executor->lasting, executor->tasks, task);
    executor->can_repeat &= task->can_repeat;
    executor->locality = (Locality){0};
    executor->most_shares = (int)most(executor->most_shares, pass.shares);
}
