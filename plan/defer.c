/* Keeps scalars on the tape, and waits for one only where the way ahead depends on it. */
#include <string.h>

#include "plan/frame.h"

/* ---- Operands ---- */

static Operand operand_from(int entry, Scalar known) {
    return entry ? operand_of_entry(entry - 1) : (Operand){.scalar = known};
}

static int entry_from(Operand operand) {
    return operand.is_entry ? (int)operand.scalar.whole + 1 : 0;
}

Operand operand_of(const Frame *frame, const Node *value) {
    return operand_from(frame->entries ? frame->entries[value->id] : 0,
                        frame->interpreter.values[value->id]);
}

void hold_operand(Frame *frame, const Node *value, Operand operand) {
    if (frame->entries)
        frame->entries[value->id] = entry_from(operand);
    if (!operand.is_entry)
        frame->interpreter.values[value->id] = operand.scalar;
}

void defer_result(Frame *frame, const Node *value, Value *result) {
    result->entry =
        tape_add(tape_of(frame->walker), (TapeEntry){.operation = {OP_LOAD, .type = value->type}});
    hold_operand(frame, value, operand_of_entry(result->entry));
}

bool is_computable(const Frame *frame, Type type) {
    return type_size(type) < 8 || frame->walker->execution->backend->computes_wide;
}

/* ---- Settling ---- */

static int64_t local_elements(const Frame *frame, const Array *local) {
    return shape_elements(frame->interpreter.locals[local->id].extent, local->rank);
}

static char *local_element(const Frame *frame, const Array *local, int64_t element) {
    return window_element(&frame->interpreter.locals[local->id], 0, NULL) +
           element * type_size(local->type);
}

static Scalar take_entry(const Tape *tape, int *entry) {
    Scalar value = tape_value(tape, operand_of_entry(*entry - 1));
    *entry = 0;
    return value;
}

static void take_entries(Frame *frame, const Tape *tape) {
    const Function *plan = frame->interpreter.function;
    for (int id = 0; id < plan->node_count; id++)
        if (frame->entries[id])
            frame->interpreter.values[id] = take_entry(tape, &frame->entries[id]);
    FOR_EACH (local, plan->arrays) {
        int *entries = frame->local_entries[(*local)->id];
        for (int64_t at = entries ? local_elements(frame, *local) : 0; at--;)
            if (entries[at])
                scalar_store((*local)->type, local_element(frame, *local, at),
                             take_entry(tape, &entries[at]));
    }
}

void take_in_tape(Walker *walker) {
    Tape *tape = tape_of(walker);
    int end = tape_finish(tape, walker->execution->plan->math);
    walker->batch.running = true; /* so that a failure here is not followed by another try */
    pay_items(walker, end);
    if (end < tape->entries.count)
        throw_assertion(&walker->root.arena, tape->entries.items[end].plan,
                        tape->entries.items[end].assertion);
    walker->batch.running = false;
    for (Frame *frame = &walker->root; frame; frame = frame->call ? frame->callee : NULL)
        take_entries(frame, tape);
    tape_clear(tape);
}

void settle(Walker *walker) {
    Backend *backend = walker->execution->backend;
    if (walker->batch.is_scouts)
        scout_give_up(walker->error);
    batch_run(&walker->batch, false);
    walker->batch.running = true;
    backend->readbacks = walker->readbacks.items;
    backend->readback_count = walker->readbacks.count;
    backend->settle(backend);
    take_in_tape(walker);
}

void need_value(Frame *frame, const Node *value, const Node *user) {
    Walker *walker = frame->walker;
    if (!value || !operand_of(frame, value).is_entry)
        return;
    frame->waited_at = user;
    if (walker->batch.is_scouts) {
        scout_guess(frame, value);
        return;
    }
    if (walker->guesses_ahead)
        walker->guesses_ahead--;
    if (walker->guesses_ahead)
        frame->interpreter.values[value->id] =
            take_entry(tape_of(walker), &frame->entries[value->id]);
    else
        settle(walker);
}

/* ---- Nodes. Each returns whether it has done the node, or else leaves it ready to be done ---- */

static void need_arguments(Frame *frame, const Node *node, int count) {
    for (int i = 0; i < count; i++)
        need_value(frame, node->arguments[i], node);
}

static bool defer_operation(Frame *frame, const Node *node) {
    Type operand_type = node->arguments[node->count - 1]->type;
    if (!is_computable(frame, node->type) || !is_computable(frame, operand_type))
        need_arguments(frame, node, node->count);
    Operand operands[3];
    for (int i = 0; i < node->count; i++)
        operands[i] = operand_of(frame, node->arguments[i]);
    hold_operand(frame, node,
                 tape_operate(tape_of(frame->walker),
                              (Operation){node->op, node->type, operand_type}, operands,
                              frame->interpreter.function->math));
    return true;
}

static bool defer_local(Frame *frame, const Node *node) {
    const Array *local = node->array;
    if (frame->walker->batch.is_scouts)
        scout_give_up(frame->walker->error);
    for (int axis = 0; axis < local->rank; axis++)
        need_value(frame, local->extent[axis], node);
    need_arguments(frame, node, node->count - (node->op == OP_STORE));
    int **entries = &frame->local_entries[local->id];
    if (node->op == OP_LOCAL && *entries)
        memset(*entries, 0, sizeof **entries * (size_t)local_elements(frame, local));
    if (!op_is(node->op, ACCESSES))
        return false;

    int64_t at = interpret_position(&frame->interpreter, node);
    if (node->op == OP_LOAD) {
        frame->entries[node->id] = *entries && at >= 0 ? (*entries)[at] : 0;
        return frame->entries[node->id];
    }
    int entry = frame->entries[node->arguments[node->count - 1]->id];
    if (entry && !*entries)
        *entries = NEW_ARRAY(&frame->arena, int, local_elements(frame, local));
    if (*entries)
        (*entries)[at] = entry;
    return false;
}

/* An element of an array that steps have made is copied onto the tape. */
static bool defer_load(Frame *frame, const Node *load) {
    Batch *batch = &frame->walker->batch;
    need_arguments(frame, load, load->count);
    frame->entries[load->id] = 0;
    Value *array = frame->arrays[load->array->id];
    if (load->array->kind == ARRAY_TABLE || array->host)
        return false;
    int64_t at = interpret_position(&frame->interpreter, load);
    if (at < 0)
        return false;
    Value *element = batch_value(batch, load->type, 0, NULL);
    defer_result(frame, load, element);
    batch_add(batch, (Step){STEP_ELEMENT, load->place, .offset = at, .input_count = 1, .count = 2,
                            .values = (Value *[]){array, element}});
    batch_release(batch, element);
    if (batch->replay_from >= 0)
        settle(frame->walker);
    else if (batch_is_full(batch))
        batch_run(batch, false);
    return true;
}

static void prepare_call(Frame *frame, const Node *node) {
    Backend *backend = frame->walker->execution->backend;
    const Function *callee = node->call->callee;
    for (int i = 0; callee->is_kernel && i < node->count; i++)
        if (frame->entries[node->arguments[i]->id] &&
            (i >= MOST_LATE_SCALARS || !(backend->late_parameters(backend, callee) >> i & 1)))
            need_value(frame, node->arguments[i], node);
}

static void make_room(Walker *walker, int entries) {
    if (tape_of(walker)->entries.count + entries > TAPE_ENTRIES)
        settle(walker);
}

bool defer_node(Interpreter *interpreter, const Node *node) {
    Frame *frame = interpreter->context;
    make_room(frame->walker, node->call ? node->call->variables.count : 1);
    if (items_are_due(frame->walker, NULL))
        settle(frame->walker);
    if (node->array && node->array->kind == ARRAY_LOCAL)
        return defer_local(frame, node);
    switch (node->op) {
    case OP_ARGUMENT:
        if (!frame->caller)
            return false;
        hold_operand(frame, node,
                     operand_of(frame->caller, frame->caller->call->arguments[node->number]));
        return true;
    case OP_VARIABLE:
    case OP_SET:
        hold_operand(frame, node->op == OP_SET ? node->target : node,
                     node->count ? operand_of(frame, node->arguments[0])
                                 : (Operand){.scalar = {0}});
        return true;
    case OP_GET: hold_operand(frame, node, operand_of(frame, node->target)); return true;
    case OP_LOAD: return defer_load(frame, node);
    case OP_ASSERT:
        if (!frame->entries[node->arguments[0]->id])
            return false;
        defer_assertion(frame, node, (Operand){.scalar = {true}});
        return true;
    case OP_CALL: prepare_call(frame, node); return false;
    case OP_APPEND: return false;
    case OP_SET_SLICE:
        need_arguments(frame, node, node->count - (node->call->reads.count == 1));
        return false;
    case OP_IF:
    case OP_BLOCK:
        if (take_both_ways(frame, node))
            return true;
        break;
    default:
        if (op_is(node->op, PURE) && node->count)
            return defer_operation(frame, node);
    }
    need_arguments(frame, node, node->count);
    return false;
}
