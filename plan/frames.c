/* Calls of plans. */
#include "plan/frame.h"

static const int64_t *extents_of(Interpreter *interpreter, const Array *array) {
    return value_of(interpreter->context, array)->extent;
}

static int64_t fact_of(const void *frame, const Node *value) {
    Operand operand = operand_of(frame, value);
    return operand.is_entry ? UNKNOWN_EXTENT : operand.scalar.whole;
}

void enter_plan(Frame *frame, const Function *plan, const Scalar *scalars, Value *const *inputs) {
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
    frame->interpreter.nest = walk_nest;
    frame->facts = (Facts){fact_of, .context = frame};
    frame->call = NULL;
    frame->innermost = NULL;
    frame->stretch = NULL;
    frame->snapshot = NULL;
    frame->entries = NULL;
    if (frame->walker->execution->previewer)
        frame->walker->execution->start_previewing(frame);
    else if (deferred_of(frame->walker)->entries.count)
        start_deferring(frame);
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

void run_plan(Frame *frame, Place place) {
    const Function *plan = frame->interpreter.function;
    const int64_t **shapes = NEW_ARRAY(&frame->arena, const int64_t *, plan->input_count);
    FOR_EACH (port, plan->parameters)
        if (port->array)
            shapes[port->array->slot] = frame->arrays[port->array->id]->extent;
    interpret_block(&frame->interpreter, &plan->setup);
    for (int i = 0; frame->entries && i < plan->parameters.count; i++)
        for (int axis = 0; axis < plan->parameters.items[i].rank; axis++)
            need_value(frame, plan->parameters.items[i].array->extent[axis]);
    if (frame->walker->speculation.has_failed)
        return;
    if (!frame->walker->doubts)
        check_arguments(&frame->arena, plan, shapes, frame->facts, place);
    interpret_block(&frame->interpreter, &plan->body);
}

void leave_plan(Frame *frame) {
    FOR_EACH (array, frame->interpreter.function->arrays)
        assign(frame, *array, NULL);
}

Value *result_value(Frame *frame, int index) {
    const Port *port = &frame->interpreter.function->results.items[index];
    if (!port->streamed) {
        Value *value = value_of(frame, port->array);
        value->holders++;
        return value;
    }
    if (frame->walker->owed.count)
        settle(frame->walker);
    stack_device_items(frame, index);
    Value *value = batch_value(&frame->walker->batch, port->type, port->rank,
                               frame->streams[index].view.shape);
    value->owned = stream_keep(&frame->streams[index], frame->walker->error, port);
    value->host = value->owned->view.data;
    return value;
}

Frame *begin_call(Frame *frame, const Node *node) {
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
    return callee;
}

void end_call(Frame *frame, const Node *node) {
    Walker *walker = frame->walker;
    Frame *callee = frame->callee;
    const Call *call = node->call;
    int written = 0, assigned = 0;
    for (int i = 0; i < call->callee->results.count && !walker->speculation.has_failed; i++) {
        const Port *port = &call->callee->results.items[i];
        if (port->rank)
            assign(frame, call->writes.items[written++], result_value(callee, i));
        else if (walker->doubts)
            set_in_doubt(frame, call->variables.items[assigned++],
                         callee->interpreter.values[port->variable->id]);
        else
            hold_operand(frame, call->variables.items[assigned++],
                         operand_of(callee, port->variable));
    }
    leave_plan(callee);
    frame->call = NULL;
}

void call_plan(Frame *frame, const Node *node) {
    run_plan(begin_call(frame, node), node->place);
    end_call(frame, node);
}
