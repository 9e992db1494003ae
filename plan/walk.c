#include "plan/walk.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "plan/frame.h"

/* ---- Array variables ---- */

static Value *given_value(Batch *batch, const lk_view *view) {
    Value *value = batch_value(batch, view->type, view->rank, view->shape);
    value->host = view->data;
    return value;
}

static Value *value_of(Frame *frame, const Array *array) {
    if (array->kind == ARRAY_TABLE && !frame->arrays[array->id]) {
        lk_view view = {array->type, array->rank, .data = (void *)array->data};
        for (int axis = 0; axis < array->rank; axis++)
            view.shape[axis] = array->extent[axis]->constant.whole;
        frame->arrays[array->id] = given_value(&frame->walker->batch, &view);
    }
    return frame->arrays[array->id];
}

/* Takes over the caller's hold on `value`, which may be null. */
static void assign(Frame *frame, const Array *array, Value *value) {
    Value *old = frame->arrays[array->id];
    frame->arrays[array->id] = value;
    batch_release(&frame->walker->batch, old);
}

static void release_last_uses(Frame *frame, const Node *node) {
    const Call *call = node->call;
    for (int i = 0; i < call->reads.count; i++)
        if (node->op == OP_RELEASE || call->last[i])
            assign(frame, call->reads.items[i], NULL);
}

static const int64_t *extents_of(Interpreter *interpreter, const Array *array) {
    return value_of(interpreter->context, array)->extent;
}

static Scalar read_element(Interpreter *interpreter, const Node *load, const int64_t *index) {
    Frame *frame = interpreter->context;
    return batch_read_element(&frame->walker->batch, value_of(frame, load->array), index);
}

/* ---- Calls of plans ---- */

static void perform(Interpreter *interpreter, const Node *node);

static int64_t fact_of(const void *frame, const Node *value) {
    Operand operand = operand_of(frame, value);
    return operand.is_entry ? UNKNOWN_EXTENT : operand.scalar.whole;
}

static void enter_plan(Frame *frame, const Function *plan, const Scalar *scalars,
                       Value *const *inputs) {
    Arena *arena = &frame->arena;
    frame->stream_count = 0;
    arena_reset(arena);
    frame->launch = (Launch){.scalars = scalars, .stop = frame->walker->execution->stop};
    frame->interpreter = interpreter_new(arena, plan, &frame->launch);
    frame->interpreter.memory_limit = frame->walker->execution->backend->memory_limit;
    frame->interpreter.context = frame;
    frame->interpreter.perform = perform;
    frame->interpreter.extents_of = extents_of;
    frame->interpreter.read = read_element;
    const Backend *backend = frame->walker->execution->backend;
    if (backend->tape) {
        frame->interpreter.intercept = defer_node;
        frame->entries = NEW_ARRAY(arena, int, plan->node_count);
        frame->local_entries = NEW_ARRAY(arena, int *, plan->arrays.count);
    } else {
        frame->entries = NULL;
    }
    if (backend->run_ahead && frame->walker->batch.replay_from < 0)
        frame->interpreter.before_round = scout_before_round;
    if (backend->repeat)
        frame->interpreter.before_round = repeat_before_round;
    frame->facts = (Facts){fact_of, .context = frame};
    frame->stretch = (Stretch){0};
    frame->call = frame->waited_at = NULL;
    frame->luck = NULL;
    frame->arrays = NEW_ARRAY(arena, Value *, plan->arrays.count);
    frame->streams = NEW_ARRAY(arena, Stream, plan->results.count);
    frame->stream_count = plan->results.count;
    FOR_EACH (port, plan->parameters) {
        if (port->array) {
            frame->arrays[port->array->id] = inputs[port->array->slot];
            inputs[port->array->slot]->holders++;
        }
    }
}

static void run_plan(Frame *frame, Place place) {
    const Function *plan = frame->interpreter.function;
    const int64_t **shapes = NEW_ARRAY(&frame->arena, const int64_t *, plan->input_count);
    FOR_EACH (port, plan->parameters)
        if (port->array)
            shapes[port->array->slot] = frame->arrays[port->array->id]->extent;
    interpret_block(&frame->interpreter, &plan->setup);
    for (int i = 0; frame->entries && i < plan->parameters.count; i++)
        for (int axis = 0; axis < plan->parameters.items[i].rank; axis++)
            need_value(frame, plan->parameters.items[i].array->extent[axis], NULL);
    check_arguments(&frame->arena, plan, shapes, frame->facts, place);
    interpret_block(&frame->interpreter, &plan->body);
}

static void leave_plan(Frame *frame) {
    FOR_EACH (array, frame->interpreter.function->arrays)
        assign(frame, *array, NULL);
}

/* A new hold on an array result of a plan that has ended. */
static Value *result_value(Frame *frame, int index) {
    const Port *port = &frame->interpreter.function->results.items[index];
    if (!port->streamed) {
        Value *value = value_of(frame, port->array);
        value->holders++;
        return value;
    }
    if (frame->walker->owed.count || frame->walker->batch.is_scouts)
        settle(frame->walker);
    Value *value = batch_value(&frame->walker->batch, port->type, port->rank,
                               frame->streams[index].view.shape);
    value->kept = stream_keep(&frame->streams[index], frame->walker->error, port);
    value->host = value->kept->view.data;
    return value;
}

static void call_plan(Frame *frame, const Node *node) {
    Walker *walker = frame->walker;
    const Call *call = node->call;
    interpreter_poll(&frame->interpreter);
    if (frame->depth == DEEPEST_CALL)
        error_throw(walker->error, LK_ERROR_RUN, node->place,
                    "calls of plans are nested more than %d deep, at this call of '%s'",
                    DEEPEST_CALL, call->callee->name);
    if (!frame->callee) {
        frame->callee = NEW(&walker->batch.lasting, Frame);
        *frame->callee = (Frame){walker, {.error = walker->error}, .caller = frame};
    }
    Frame *callee = frame->callee;
    callee->depth = frame->depth + 1;
    enter_plan(callee, call->callee, frame->scalars.items, frame->values.items);
    frame->call = callee->facts.call = node;
    callee->facts.caller = &frame->facts;
    release_last_uses(frame, node);
    run_plan(callee, node->place);

    int written = 0, assigned = 0;
    for (int i = 0; i < call->callee->results.count; i++) {
        const Port *port = &call->callee->results.items[i];
        if (port->rank)
            assign(frame, call->writes.items[written++], result_value(callee, i));
        else
            hold_operand(frame, call->variables.items[assigned++],
                         operand_of(callee, port->variable));
    }
    leave_plan(callee);
    frame->call = NULL;
}

/* ---- Steps ---- */

static void add_output(Frame *frame, const Array *array, const int64_t *extent) {
    Batch *batch = &frame->walker->batch;
    PUSH(&batch->lasting, frame->values, batch_value(batch, array->type, array->rank, extent));
}

/* Has a step wait for an operand, which it returns, if that is still to be worked out. */
static Operand take_operand(Frame *frame, const Node *value, Step *step) {
    Operand operand = operand_of(frame, value);
    int64_t entry = operand.scalar.whole;
    if (operand.is_entry && tape_of(frame->walker)->entries.items[entry].operation.op != OP_LOAD)
        step->entries = (int)most(step->entries, entry + 1);
    return operand;
}

static void take_scalars(Frame *frame, const Call *call, const Step *step) {
    Batch *batch = &frame->walker->batch;
    for (int i = step->input_count, assigned = 0; i < step->count; i++) {
        Value *value = step->values[i];
        if (value->rank)
            continue;
        const Node *variable = call->variables.items[assigned++];
        if (frame->entries)
            defer_result(frame, variable, value);
        else
            frame->interpreter.values[variable->id] = batch_read_element(batch, value, NULL);
        batch_release(batch, value);
    }
}

/* Adds a step on the frame's values, and assigns its outputs. */
static void add_step(Frame *frame, const Node *node, Step step) {
    Batch *batch = &frame->walker->batch;
    const Call *call = node->call;
    step.place = node->place;
    step.values = frame->values.items;
    step.count = frame->values.count;
    step.input_count = step.count - call->writes.count - call->variables.count;
    batch_add(batch, step);
    release_last_uses(frame, node);

    int written = 0;
    bool has_list = false;
    for (int i = step.input_count; i < step.count; i++) {
        has_list |= step.values[i]->extent[0] < 0;
        if (step.values[i]->rank)
            assign(frame, call->writes.items[written++], step.values[i]);
    }
    if (call->variables.count)
        take_scalars(frame, call, &step);
    /* A replay leaves nothing on the tape, so that it meets each fault in its turn. */
    if (frame->entries &&
        (batch->replay_from >= 0 ? call->variables.count > 0 : items_are_due(frame->walker, &step)))
        settle(frame->walker);
    else if (has_list || batch_is_full(batch))
        batch_run(batch, false);
}

static void call_kernel(Frame *frame, const Node *node) {
    const Function *kernel = node->call->callee;
    Step step = {.kind = STEP_KERNEL};
    uint64_t late = 0;
    for (int i = 0; frame->entries && i < least(node->count, MOST_LATE_SCALARS); i++) {
        Operand operand = take_operand(frame, node->arguments[i], &step);
        frame->scalars.items[i] = operand.scalar;
        late |= (uint64_t)operand.is_entry << i;
    }
    step.binding = batch_bind(&frame->walker->batch, frame->scalars.items, late,
                              frame->values.items, &frame->facts, node);
    for (int slot = kernel->input_count; slot < kernel->slot_count; slot++)
        add_output(frame, step.binding->slots[slot].array, step.binding->slots[slot].extent);
    add_step(frame, node, step);
}

static void make_zeros(Frame *frame, const Node *node) {
    int64_t extent[MAX_RANK] = {0};
    for (int axis = 0; axis < node->count; axis++) {
        extent[axis] = frame->scalars.items[axis].whole;
        check_extent(&frame->arena, frame->facts, node->arguments[axis], "zeros", node->place);
    }
    add_output(frame, node->call->writes.items[0], extent);
    add_step(frame, node, (Step){.kind = STEP_ZEROS});
}

/* The first element of the slice that the operation's first `count` scalars choose. */
static int64_t slice_offset(Frame *frame, const Node *node, int count) {
    const Value *whole = frame->values.items[0];
    int64_t index[MAX_RANK] = {0}, offset = 0;
    bool inside = true;
    for (int axis = 0; axis < count; axis++) {
        index[axis] = frame->scalars.items[axis].whole;
        inside &= index[axis] >= 0 && index[axis] < whole->extent[axis];
    }
    if (!inside)
        throw_outside(&frame->interpreter, node, node->call->reads.items[0], index, count,
                      whole->extent);
    for (int axis = 0; axis < whole->rank; axis++)
        offset = capped_product(offset, whole->extent[axis]) + index[axis];
    return offset;
}

static void take_slice(Frame *frame, const Node *node) {
    int64_t offset = slice_offset(frame, node, node->count);
    add_output(frame, node->call->writes.items[0], frame->values.items[0]->extent + node->count);
    add_step(frame, node, (Step){STEP_SLICE, .offset = offset});
}

static void set_slice(Frame *frame, const Node *node) {
    Batch *batch = &frame->walker->batch;
    const Value *whole = frame->values.items[0];
    bool of_scalar = frame->values.count == 1;
    Step step = {STEP_SET_SLICE, .offset = slice_offset(frame, node, node->count - of_scalar)};
    if (of_scalar) {
        Value *part = batch_value(batch, whole->type, 0, NULL);
        Operand operand = take_operand(frame, node->arguments[node->count - 1], &step);
        part->single = operand.scalar;
        part->entry = (int)operand.scalar.whole;
        part->host = operand.is_entry ? NULL : &part->single;
        part->holders = 0;
        PUSH(&batch->lasting, frame->values, part);
    } else {
        check_slice(&frame->arena, node, whole->extent, frame->values.items[1]->extent);
    }
    add_output(frame, node->call->writes.items[0], whole->extent);
    add_step(frame, node, step);
}

static void perform(Interpreter *interpreter, const Node *node) {
    Frame *frame = interpreter->context;
    Arena *lasting = &frame->walker->batch.lasting;
    const Call *call = node->call;
    if (node->op == OP_RELEASE) {
        release_last_uses(frame, node);
        return;
    }
    if (node->op == OP_MOVE) {
        Value *value = value_of(frame, call->reads.items[0]);
        value->holders++;
        release_last_uses(frame, node);
        assign(frame, call->writes.items[0], value);
        return;
    }
    frame->scalars.count = frame->values.count = 0;
    for (int i = 0; i < node->count; i++)
        PUSH(lasting, frame->scalars, interpreter->values[node->arguments[i]->id]);
    FOR_EACH (array, call->reads)
        PUSH(lasting, frame->values, value_of(frame, *array));

    switch (node->op) {
    case OP_CALL: (call->callee->is_kernel ? call_kernel : call_plan)(frame, node); break;
    case OP_ZEROS: make_zeros(frame, node); break;
    case OP_SLICE: take_slice(frame, node); break;
    case OP_SET_SLICE: set_slice(frame, node); break;
    case OP_APPEND:
        emit_item(frame, node, frame->values.count ? frame->values.items[0] : NULL);
        release_last_uses(frame, node);
        break;
    default:
        add_output(frame, call->writes.items[0], frame->values.items[0]->extent);
        add_step(frame, node, (Step){.kind = STEP_SCAN});
    }
}

/* ---- The run's own plan ---- */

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
        value->kept = argument->kept ? kept_hold(argument->kept) : NULL;
        PUSH(&batch->lasting, root->values, value);
    }
    /* Only the setup block reads the scalars, before an operation reuses their list. */
    enter_plan(root, plan, root->scalars.items, root->values.items);
}

static void take_array_result(Frame *root, int index) {
    const Port *port = &root->interpreter.function->results.items[index];
    Result *result = &root->walker->execution->results[index];
    if (port->rank == 0 || port->streamed)
        return;
    result->value = result_value(root, index);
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
    } else if (port->streamed) {
        result->view = stream_shape(&root->streams[index], port);
        if (!items_are_taken(root))
            result->kept = stream_keep(&root->streams[index], root->walker->error, port);
    }
}

static void execute(void *context) {
    Walker *walker = context;
    const Execution *execution = walker->execution;
    Backend *backend = execution->backend;
    int result_count = execution->plan->results.count;
    backend->memory_limit = execution->memory_limit;
    backend->begin(backend, execution->results, result_count);
    enter_with_arguments(walker);
    run_plan(&walker->root, NOWHERE);
    for (int i = 0; i < result_count; i++)
        take_array_result(&walker->root, i);
    leave_plan(&walker->root);
    batch_run(&walker->batch, true);
    backend->readbacks = walker->readbacks.items;
    backend->readback_count = walker->readbacks.count;
    walker->batch.running = true;
    backend->deliver(backend);
    if (backend->tape)
        take_in_tape(walker);
    for (int i = 0; i < result_count; i++)
        take_other_result(&walker->root, i);
}

static void run_pending_steps(void *walker) {
    if (tape_of(walker))
        settle(walker);
    else
        batch_run(&((Walker *)walker)->batch, false);
}

static lk_status walk_once(Walker *walker, Execution *execution, int64_t replay_from) {
    Batch *batch = &walker->batch;
    walker->execution = batch->execution = execution;
    batch->number = batch->steps_added = 0;
    walker->guesses_ahead = 0;
    walker->items_to_skip = replay_from < 0 ? 0 : walker->items_taken;
    walker->items_taken = 0;
    batch->replay_from = replay_from;
    execution->backend->wants_replay = false;
    execution->backend->replaying = replay_from == 0;
    execution->steps = execution->cells = 0;
    for (int i = 0; i < execution->plan->results.count; i++) {
        kept_release(execution->results[i].kept);
        execution->results[i] = (Result){.output = execution->results[i].output};
    }

    FloatMode mode = float_mode_enter(execution->plan->math);
    lk_status status = error_try(walker->error, execute, walker);
    /* The walker is ahead of the kernels, and a fault in one of those comes before its own. */
    if (status == LK_ERROR_RUN && !batch->running && !execution->backend->wants_replay &&
        error_try(walker->error, run_pending_steps, walker))
        status = walker->error->status;
    if (status && !execution->backend->wants_replay)
        salvage_items(walker);
    float_mode_restore(mode);

    free_items(walker);
    batch_clear(batch);
    execution->backend->end(execution->backend);
    return status;
}

static void ignore_item(void *context, const Port *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
}

lk_status walk(Walker *walker, Execution *execution) {
    lk_status status = walk_once(walker, execution, -1);
    if (status == LK_OK || !execution->backend->wants_replay)
        return status;
    /* The host gets the items that were still owed when the fault was seen. */
    Execution replay = {execution->plan,
                        execution->arguments,
                        execution->results,
                        execution->backend,
                        execution->stop,
                        execution->context,
                        .take_item = execution->take_item ? execution->take_item : ignore_item};
    status = walk_once(walker, &replay, walker->batch.number);
    return status ? status
                  : error_set(walker->error, LK_ERROR_INTERNAL, execution->plan->place,
                              "a kernel of '%s' failed, but not when it was run again: did an "
                              "argument change during the run?",
                              execution->plan->name);
}

Walker *walker_new(Error *error) {
    Walker *walker = memory_new(sizeof *walker);
    Arena empty = {.error = error};
    if (walker)
        *walker = (Walker){error, .batch = {.arena = empty, .scratch = empty, .lasting = empty},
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
    walker_free(walker->scouts_walker);
    memory_free(walker);
}
