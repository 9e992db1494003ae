#include "plan/walk.h"

#include "base/memory.h"
#include "plan/frame.h"

static void enter_with_arguments(Walker *walker) {
    const Execution *execution = walker->execution;
    const Function *plan = execution->plan;
    Batch *batch = &walker->batch;
    Frame *root = &walker->root;
    root->scalars.count = root->values.count = 0;
    for (int i = 0; i < plan->parameters.count; i++) {
        const Argument *argument = &execution->arguments[i];
        if (plan->parameters.items[i].rank == 0) {
            PUSH(&batch->lasting, root->scalars, argument->scalar);
            continue;
        }
        Value *value = given_value(batch, &argument->view);
        value->owned = argument->owned ? owned_hold(argument->owned) : NULL;
        PUSH(&batch->lasting, root->values, value);
    }
    if (execution->loans)
        lend_memory(walker);
    /* Only the setup block reads the scalars, before an operation reuses their list. */
    enter_plan(root, plan, root->scalars.items, root->values.items);
}

static void take_array_result(Frame *root, int index) {
    const Port *port = &root->interpreter.function->results.items[index];
    Result *result = &root->walker->execution->results[index];
    if (port->rank == 0 || port->streamed)
        return;
    result->value = result_value(root, index);
    result->value->is_result = true;
    result->view = value_view(result->value);
    result->view.data = result->output.data;
    if (result->output.data)
        check_output(&root->arena, port, result->output.shape, result->view.shape);
}

/* Scalars and items are not all known until the arrays have been delivered. */
static void take_other_result(Frame *root, int index) {
    const Port *port = &root->interpreter.function->results.items[index];
    Result *result = &root->walker->execution->results[index];
    if (port->rank == 0) {
        result->scalar = root->interpreter.values[port->variable->id];
        result->view = (lk_view){port->type, .data = &result->scalar};
        if (port->is_imaginary)
            scalar_store(port->type, (char *)&result[-1].scalar + type_size(port->type),
                         result->scalar);
    } else if (port->streamed) {
        result->view = stream_shape(&root->streams[index], port);
        result->view.data = result->output.data;
        if (result->output.data)
            check_output(&root->arena, port, result->output.shape, result->view.shape);
        else if (!items_are_taken(root))
            result->owned = stream_keep(&root->streams[index], root->walker->error, port);
    }
}

/* Items that are still owed may follow those that were left on the device. */
static void stack_streams(Walker *walker) {
    for (int i = 0; i < walker->root.stream_count; i++) {
        if (walker->root.streams[i].on_device.count && walker->owed.count)
            settle(walker);
        stack_device_items(&walker->root, i);
    }
}

static void execute(void *context) {
    Walker *walker = context;
    const Execution *execution = walker->execution;
    Backend *backend = execution->backend;
    int result_count = execution->plan->results.count;
    backend->memory_limit = execution->memory_limit;
    if (backend->queue)
        backend->queue->deferred = deferred_of(walker);
    backend->begin(backend, execution->results, result_count);
    enter_with_arguments(walker);
    if (!execution->saver || !execution->saver->resume(execution->saver, &walker->root))
        run_plan(&walker->root, NOWHERE);
    for (int i = 0; i < result_count; i++)
        take_array_result(&walker->root, i);
    leave_plan(&walker->root);
    if (execution->loans)
        give_up_arguments(walker, false);
    batch_run(&walker->batch, BATCH_IS_LAST);
    if (backend->queue)
        stack_streams(walker);
    ask_for_readbacks(walker);
    if (!backend->queue) /* while the items' arrays are still where the steps left them */
        take_in_deferred(walker);
    if (execution->loans)
        give_up_arguments(walker, true);
    walker->batch.running = true;
    backend->deliver(backend);
    if (backend->queue)
        take_in_deferred(walker);
    for (int i = 0; i < result_count; i++)
        take_other_result(&walker->root, i);
}

static void run_pending_steps(void *walker) {
    settle(walker);
}

static void start_walk(Walker *walker, Execution *execution, int64_t replay_from) {
    Batch *batch = &walker->batch;
    walker->execution = batch->execution = execution;
    walker->times = 1;
    walker->doubts = 0;
    walker->is_in_stretch = false;
    walker->items_to_skip =
        (uint64_t)most((int64_t)walker->items_to_skip, (int64_t)walker->items_taken);
    walker->items_taken = walker->lines_reached = 0;
    walker->speculation.run = walker->speculation.answered = NULL;
    walker->speculation.has_failed = false;
    walker->speculation.guesses.count = 0;
    batch->number = batch->unawaited = batch->round_first_step = 0;
    batch->most_steps = INT64_MAX;
    batch->progress = batch->before = (Progress){0};
    batch->replay_from = replay_from;
    execution->backend->wants_replay = false;
    execution->backend->replaying = replay_from == 0;
    execution->steps = execution->cells = 0;
    for (int i = 0; i < execution->plan->results.count; i++) {
        owned_release(execution->results[i].owned);
        execution->results[i] = (Result){.output = execution->results[i].output,
                                         .is_streamed = execution->plan->results.items[i].streamed};
    }
}

/* How a walk failed. */
typedef struct Failure {
    lk_status status;
    bool is_on_guess; /* which may have been wrong */
    int64_t step;     /* the first of the graph that was under way */
} Failure;

static Failure walk_once(Walker *walker, Execution *execution, int64_t replay_from) {
    Batch *batch = &walker->batch;
    Backend *backend = execution->backend;
    start_walk(walker, execution, replay_from);
    FloatMode mode = float_mode_enter(execution->plan->math);
    Failure failure = {.status = error_try(walker->error, execute, walker)};
    if (failure.status && execution->loans && backend->borrower)
        backend->borrower->turn_back(backend);
    failure.is_on_guess = walker->speculation.run && walker->speculation.guesses.count;
    /* The walker is ahead of the kernels, and a fault in one of those comes before its own. */
    if (failure.status == LK_ERROR_RUN && !failure.is_on_guess && !batch->running &&
        !backend->wants_replay && error_try(walker->error, run_pending_steps, walker))
        failure.status = walker->error->status;
    if (failure.status == LK_ERROR_RUN && walker->error->lacks_counters)
        add_counters_to_error(walker);
    if (failure.status && !failure.is_on_guess && !backend->wants_replay)
        salvage_items(walker);
    float_mode_restore(mode);

    /* A queue's fault may be in any earlier step, and its message needs that step's counters. */
    failure.step = backend->queue && backend->wants_replay ? 0 : batch->before.steps;
    free_items(walker);
    batch_clear(batch);
    backend->end(backend);
    return failure;
}

void ignore_item(void *context, const Port *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
}

lk_status walk(Walker *walker, Execution *execution) {
    walker->items_taken = walker->items_to_skip = walker->lines_printed = 0;
    walker->speculation.is_off = false;
    Failure failure = walk_once(walker, execution, -1);
    walker->speculation.is_off = true;
    if (failure.is_on_guess &&
        (failure.status == LK_ERROR_RUN || failure.status == LK_ERROR_MEMORY))
        failure = walk_once(walker, execution, -1);
    if (failure.status == LK_OK || !execution->backend->wants_replay)
        return failure.status;
    /* The host gets the items that were still owed when the fault was seen. */
    Execution replay = *execution;
    replay.look_ahead = replay.after_batch = NULL;
    replay.take_item = execution->take_item ? execution->take_item : ignore_item;
    failure = walk_once(walker, &replay, failure.step);
    return failure.status
               ? failure.status
               : error_set(walker->error, LK_ERROR_INTERNAL, execution->plan->place,
                           "a kernel of '%s' failed, but not when it was run again: did an "
                           "argument change during the run?",
                           execution->plan->name);
}

Walker *walker_new(Error *error) {
    Walker *walker = memory_new(sizeof *walker);
    Arena empty = {.error = error};
    if (walker)
        *walker = (Walker){error,
                           .batch = {.arena = empty,
                                     .scratch = empty,
                                     .lasting = empty,
                                     .known.arena = empty,
                                     .deferred.arena = empty},
                           .root = {walker, .arena = empty}, .readback_arena = empty};
    return walker;
}

void walker_free(Walker *walker) {
    if (!walker)
        return;
    for (Frame *frame = &walker->root; frame; frame = frame->callee)
        arena_free(&frame->arena);
    arena_free(&walker->readback_arena);
    batch_free(&walker->batch);
    memory_free(walker);
}
