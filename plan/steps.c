/* Turns a plan's operations on arrays into steps. */
#include "base/numbers.h"
#include "plan/bind.h"
#include "plan/frame.h"

static void add_output(Frame *frame, const Array *array, const int64_t *extent) {
    Batch *batch = &frame->walker->batch;
    PUSH(&batch->lasting, frame->values, batch_value(batch, array->type, array->rank, extent));
}

/* Has a step wait for an operand, which it returns, if that is still to be worked out. */
static Operand take_operand(Frame *frame, const Node *value, Step *step) {
    Operand operand = operand_of(frame, value);
    int64_t entry = operand.scalar.whole;
    if (operand.is_entry &&
        deferred_of(frame->walker)->entries.items[entry].operation.op != OP_LOAD)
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
        if (backend_of(frame->walker)->takes & TAKES_DEFERRED) {
            defer_result(frame, variable, value);
            continue;
        }
        frame->interpreter.values[variable->id] = batch->execution->previewer
                                                      ? (Scalar){UNKNOWN_EXTENT}
                                                      : batch_read_element(batch, value, NULL);
        batch_release(batch, value);
    }
}

/* A replay leaves nothing deferred, so that it meets each fault in its turn. */
static void end_step(Walker *walker, const Step *step, bool leaves_scalar) {
    if (walker->batch.replay_from >= 0 ? leaves_scalar : items_are_due(walker, step))
        settle(walker);
    else if (batch_is_full(&walker->batch))
        flush(walker);
}

/* What a built-in plan does is put at its call. */
static Place place_in_source(const Frame *frame, const Node *node) {
    return frame->interpreter.function->is_built_in && frame->caller
               ? place_in_source(frame->caller, frame->caller->call)
               : node->place;
}

/* Adds a step on the frame's values, and assigns its outputs. */
static void add_step(Frame *frame, const Node *node, Step step) {
    Batch *batch = &frame->walker->batch;
    const Call *call = node->call;
    step.place = place_in_source(frame, node);
    step.times = frame->walker->times;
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
    end_step(frame->walker, &step, call->variables.count > 0);
    if (has_list)
        batch_run(batch, BATCH_IS_AWAITED);
}

/* A kernel that might never end must not start on a wrong guess, after an assert that fails, or
 * while the host waits for items. A queue sees to the last two itself. */
static void prepare_for_long_kernel(Walker *walker) {
    if (walker->speculation.run ||
        (!backend_of(walker)->queue && (deferred_of(walker)->asserted || walker->owed.count)))
        settle(walker);
}

static bool is_steady(const Frame *frame, const Node *value, int depth) {
    enum { DEEPEST = 8 };
    if (depth == DEEPEST)
        return false;
    if (value->op == OP_ARGUMENT)
        return !frame->caller ||
               is_steady(frame->caller, frame->caller->call->arguments[value->number], depth + 1);
    if (value->op == OP_GET)
        return !value->target->is_assigned && value->target->count &&
               is_steady(frame, value->target->arguments[0], depth + 1);
    bool is = op_is(value->op, PURE) || value->op == OP_EXTENT;
    for (int i = 0; is && i < value->count; i++)
        is = is_steady(frame, value->arguments[i], depth + 1);
    return is;
}

static void call_kernel(Frame *frame, const Node *node) {
    const Function *kernel = node->call->callee;
    Step step = {.kind = STEP_KERNEL};
    KernelCall call = {node, &frame->facts, frame->scalars.items, .inputs = frame->values.items,
                       .is_unchecked = frame->walker->doubts > 0};
    if (kernel->may_run_long)
        prepare_for_long_kernel(frame->walker);
    if (frame->walker->speculation.has_failed)
        return;
    for (int i = 0; i < least(node->count, MOST_LATE_SCALARS); i++) {
        Operand operand = take_operand(frame, node->arguments[i], &step);
        frame->scalars.items[i] = operand.scalar;
        call.late |= (uint64_t)operand.is_entry << i;
        step.literals |= (uint64_t)(node->arguments[i]->op == OP_CONSTANT) << i;
        step.steady |= (uint64_t)(node->arguments[i]->type == LK_I32 &&
                                  is_steady(frame, node->arguments[i], 0))
                       << i;
    }
    step.binding = bind_call(&frame->walker->batch, &call);
    for (int slot = kernel->input_count; slot < kernel->slot_count; slot++)
        add_output(frame, step.binding->slots[slot].array, step.binding->slots[slot].extent);
    add_step(frame, node, step);
}

static void make_zeros(Frame *frame, const Node *node) {
    int64_t extent[MAX_RANK] = {0};
    for (int axis = 0; axis < node->count; axis++) {
        extent[axis] = frame->scalars.items[axis].whole;
        if (!frame->walker->doubts)
            check_extent(&frame->arena, frame->facts, node->arguments[axis], "zeros", node->place);
    }
    add_output(frame, node->call->writes.items[0], extent);
    add_step(frame, node,
             (Step){.kind = STEP_ZEROS, .may_stay_unset = node->call->writes.items[0]->is_covered});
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
    if (frame->walker->execution->previewer)
        return 0;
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

/* Finds that a deferred scalar is the element which it is to replace, with one known operand. */
static bool find_update(Walker *walker, const Value *whole, Operand *operand, Step *step) {
    const StepList *steps = &walker->batch.steps;
    const Step *last = steps->count ? &steps->items[steps->count - 1] : NULL;
    const DeferredEntry *entry = &deferred_of(walker)->entries.items[operand->scalar.whole];
    Op op = entry->operation.op;
    if (!last || last->kind != STEP_ELEMENT || last->values[0] != whole ||
        last->offset != step->offset || OP_INFO[op].arity != 2 || op_is(op, COMPARES))
        return false;
    for (int side = 0; side <= op_is(op, COMMUTES); side++) {
        if (!operands_are_same(entry->operands[side], operand_of_entry(last->values[1]->entry)) ||
            entry->operands[!side].is_entry)
            continue;
        *operand = entry->operands[!side];
        step->kind = STEP_UPDATE;
        step->op = op;
        return true;
    }
    return false;
}

static Value *scalar_to_store(Frame *frame, const Node *scalar, Step *step) {
    Walker *walker = frame->walker;
    const Value *whole = frame->values.items[0];
    Operand operand = take_operand(frame, scalar, step);
    if (operand.is_entry && !backend_of(walker)->queue &&
        !find_update(walker, whole, &operand, step)) {
        settle(walker);
        operand = operand_of(frame, scalar);
    }
    Value *part = batch_value(&walker->batch, whole->type, 0, NULL);
    part->single = operand.scalar;
    part->entry = operand.is_entry ? (int)operand.scalar.whole : -1;
    part->host = operand.is_entry ? NULL : &part->single;
    part->holders = 0;
    return part;
}

static void set_slice(Frame *frame, const Node *node) {
    const Value *whole = frame->values.items[0];
    bool of_scalar = frame->values.count == 1;
    Step step = {STEP_SET_SLICE, .offset = slice_offset(frame, node, node->count - of_scalar)};
    if (of_scalar)
        PUSH(&frame->walker->batch.lasting, frame->values,
             scalar_to_store(frame, node->arguments[node->count - 1], &step));
    else if (!frame->walker->doubts)
        check_slice(&frame->arena, node, whole->extent, frame->values.items[1]->extent);
    if (frame->walker->speculation.has_failed)
        return;
    add_output(frame, node->call->writes.items[0], whole->extent);
    add_step(frame, node, step);
}

/* An element that is not to be had at once becomes a step, and a deferred scalar. */
Scalar read_element(Interpreter *interpreter, const Node *load, const int64_t *index) {
    Frame *frame = interpreter->context;
    Batch *batch = &frame->walker->batch;
    const Backend *backend = backend_of(frame->walker);
    Value *array = value_of(frame, load->array);
    if (!(backend->takes & TAKES_ELEMENTS) ||
        (backend->queue ? array->host != NULL : array->first_step < 0))
        return batch_read_element(batch, array, index);
    Value *element = batch_value(batch, load->type, 0, NULL);
    Step step = {STEP_ELEMENT, load->place, .input_count = 1, .count = 2,
                 .values = (Value *[]){array, element}};
    for (int axis = 0; axis < array->rank; axis++)
        step.offset = step.offset * array->extent[axis] + index[axis];
    batch_add(batch, step);
    defer_result(frame, load, element);
    end_step(frame->walker, &step, true);
    return interpreter->values[load->id];
}

void perform(Interpreter *interpreter, const Node *node) {
    Frame *frame = interpreter->context;
    Arena *lasting = &frame->walker->batch.lasting;
    const Call *call = node->call;
    if (node->op == OP_RELEASE) {
        release_last_uses(frame, node);
        return;
    }
    if (node->op == OP_SITE) {
        reach_statement(frame->walker, node);
        return;
    }
    if (node->op == OP_MOVE) {
        Value *value = value_of(frame, call->reads.items[0]);
        value->holders++;
        release_last_uses(frame, node);
        assign(frame, call->writes.items[0], value);
        return;
    }
    frame->operation = node;
    frame->scalars.count = frame->values.count = 0;
    for (int i = 0; i < node->count; i++)
        PUSH(lasting, frame->scalars, interpreter->values[node->arguments[i]->id]);
    FOR_EACH (array, call->reads)
        PUSH(lasting, frame->values, value_of(frame, *array));

    switch (node->op) {
    case OP_CALL:
        (call->callee->is_kernel ? call_kernel : call_plan)(frame, node);
        if (call->variables.count)
            settle_if_needed_soon(frame->walker, node);
        break;
    case OP_ZEROS: make_zeros(frame, node); break;
    case OP_SLICE: take_slice(frame, node); break;
    case OP_SET_SLICE: set_slice(frame, node); break;
    case OP_PRINT:
    case OP_FAIL: give_message(frame, node); break;
    case OP_APPEND:
        emit_item(frame, node, frame->values.count ? frame->values.items[0] : NULL);
        release_last_uses(frame, node);
        break;
    default:
        add_output(frame, call->writes.items[0], frame->values.items[0]->extent);
        add_step(frame, node, (Step){.kind = STEP_SCAN});
    }
}
