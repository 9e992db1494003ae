/* Defers scalars, and waits for one only where the way ahead depends on it. */
#include <string.h>

#include "base/numbers.h"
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

void start_deferring(Frame *frame) {
    const Function *plan = frame->interpreter.function;
    frame->interpreter.intercept = defer_node;
    if (frame->entries)
        return;
    frame->entries = NEW_ARRAY(&frame->arena, int, plan->node_count);
    frame->local_entries = NEW_ARRAY(&frame->arena, int *, plan->arrays.count);
}

void hold_operand(Frame *frame, const Node *value, Operand operand) {
    if (operand.is_entry)
        start_deferring(frame);
    if (frame->entries)
        frame->entries[value->id] = entry_from(operand);
    if (!operand.is_entry)
        frame->interpreter.values[value->id] = operand.scalar;
}

void defer_result(Frame *frame, const Node *value, Value *result) {
    result->entry = deferred_add(deferred_of(frame->walker),
                                 (DeferredEntry){.operation = {OP_LOAD, .type = value->type}});
    hold_operand(frame, value, operand_of_entry(result->entry));
    if (backend_of(frame->walker)->queue) /* any other's is read once its batch has run */
        batch_release(&frame->walker->batch, result);
}

bool is_computable(const Frame *frame, Type type) {
    const Queue *queue = backend_of(frame->walker)->queue;
    return !queue || type_size(type) < 8 || queue->computes_wide;
}

/* ---- Settling ---- */

static int64_t local_elements(const Frame *frame, const Array *local) {
    return shape_elements(frame->interpreter.locals[local->id].extent, local->rank);
}

static char *local_element(const Frame *frame, const Array *local, int64_t element) {
    return window_element(&frame->interpreter.locals[local->id], 0, NULL) +
           element * type_size(local->type);
}

static Scalar take_entry(const Deferred *deferred, int *entry) {
    Scalar value = deferred_value(deferred, operand_of_entry(*entry - 1));
    *entry = 0;
    return value;
}

static void take_entries(Frame *frame, const Deferred *deferred) {
    const Function *plan = frame->interpreter.function;
    for (int id = 0; id < plan->node_count; id++)
        if (frame->entries[id])
            frame->interpreter.values[id] = take_entry(deferred, &frame->entries[id]);
    FOR_EACH (local, plan->arrays) {
        int *entries = frame->local_entries[(*local)->id];
        for (int64_t at = entries ? local_elements(frame, *local) : 0; at--;)
            if (entries[at])
                scalar_store((*local)->type, local_element(frame, *local, at),
                             take_entry(deferred, &entries[at]));
    }
}

void take_in_deferred(Walker *walker) {
    Deferred *deferred = deferred_of(walker);
    int end = deferred_finish(deferred, walker->execution->plan->math);
    check_guesses(walker, end);
    bool has_failed = walker->speculation.has_failed;
    walker->batch.running = true; /* so that a failure here is not followed by another try */
    pay_items(walker, has_failed ? -1 : end);
    if (end < deferred->entries.count && !has_failed)
        throw_assertion(&walker->root.arena, deferred->entries.items[end].plan,
                        deferred->entries.items[end].assertion);
    walker->batch.running = false;
    for (Frame *frame = &walker->root; frame; frame = frame->call ? frame->callee : NULL) {
        if (has_failed)
            start_deferring(frame);
        else if (frame->entries)
            frame->interpreter.intercept = NULL;
        if (frame->entries && deferred->entries.count)
            take_entries(frame, deferred);
    }
    deferred_clear(deferred);
}

static void settle_for(Walker *walker, Occasion occasion) {
    Backend *backend = backend_of(walker);
    batch_run(&walker->batch, occasion);
    if (backend->queue) {
        walker->batch.running = true;
        ask_for_readbacks(walker);
        backend->queue->settle(backend);
    }
    take_in_deferred(walker);
}

void settle(Walker *walker) {
    walker->waits++;
    settle_for(walker, BATCH_IS_AWAITED);
}

void flush(Walker *walker) {
    if (backend_of(walker)->queue || walker->speculation.run)
        batch_run(&walker->batch, BATCH_IS_FULL);
    else
        settle_for(walker, BATCH_IS_FULL);
}

/* Whether a call's scalars go into a later call, with others between that make none. */
static bool is_needed_after_other_calls(const Node *call) {
    enum { MOST_FOLLOWED = 32 };
    const Node *followed[MOST_FOLLOWED];
    int count = 0;
    bool has_passed_call = false;
    for (; count < least(call->call->variables.count, MOST_FOLLOWED); count++)
        followed[count] = call->call->variables.items[count];
    for (const Node *node = call->next; node && !op_is(node->op, NESTS) && count < MOST_FOLLOWED;
         node = node->next) {
        bool follows = false;
        for (int i = 0; i < count; i++) {
            follows |= node->op == OP_GET && node->target == followed[i];
            for (int argument = 0; argument < node->count; argument++)
                follows |= node->arguments[argument] == followed[i];
        }
        if (node->op == OP_CALL && (follows || node->call->variables.count))
            return follows && has_passed_call;
        has_passed_call |= node->op == OP_CALL;
        if (follows)
            followed[count++] = node->op == OP_SET ? node->target : node;
    }
    return false;
}

void settle_if_needed_soon(Walker *walker, const Node *call) {
    if (deferred_of(walker)->entries.count && !backend_of(walker)->queue &&
        !walker->speculation.run && is_needed_after_other_calls(call))
        settle(walker);
}

void need_value(Frame *frame, const Node *value) {
    if (value && operand_of(frame, value).is_entry)
        settle(frame->walker);
}

/* ---- Nodes. Each returns whether it has done the node, or else leaves it ready to be done ---- */

static void need_arguments(Frame *frame, const Node *node, int count) {
    for (int i = 0; i < count; i++)
        need_value(frame, node->arguments[i]);
}

static bool defer_operation(Frame *frame, const Node *node) {
    Type operand_type = node->arguments[node->count - 1]->type;
    if (!is_computable(frame, node->type) || !is_computable(frame, operand_type))
        need_arguments(frame, node, node->count);
    Operand operands[3];
    for (int i = 0; i < node->count; i++)
        operands[i] = operand_of(frame, node->arguments[i]);
    hold_operand(frame, node,
                 deferred_operate(deferred_of(frame->walker),
                                  (Operation){node->op, node->type, operand_type}, operands,
                                  frame->interpreter.function->math));
    return true;
}

static bool defer_local(Frame *frame, const Node *node) {
    const Array *local = node->array;
    for (int axis = 0; axis < local->rank; axis++)
        need_value(frame, local->extent[axis]);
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

static void prepare_call(Frame *frame, const Node *node) {
    Backend *backend = backend_of(frame->walker);
    const Function *callee = node->call->callee;
    for (int i = 0; callee->is_kernel && i < node->count; i++)
        if (frame->entries[node->arguments[i]->id] &&
            (!backend->queue || i >= MOST_LATE_SCALARS ||
             as_written(callee)->checked_scalars >> i & 1 ||
             !(backend->queue->late_parameters(backend, callee) >> i & 1)))
            settle(frame->walker);
}

static void make_room(Walker *walker, int entries) {
    if (deferred_of(walker)->entries.count + entries > MOST_DEFERRED) {
        walker->waits++;
        settle_for(walker, BATCH_IS_FULL);
    }
}

static bool take_answer(Speculation *speculation, Guess *guess) {
    for (int at = speculation->answers_taken; at < speculation->guesses.count; at++) {
        const Guess *answer = &speculation->guesses.items[at];
        if (answer->round > guess->round)
            return false;
        if (answer->round == guess->round && answer->test == guess->test) {
            guess->outcome = answer->outcome;
            speculation->answers_taken = at + 1;
            if (speculation->answers_taken == speculation->guesses.count)
                speculation->answered = NULL;
            return true;
        }
    }
    if (speculation->guesses.items[speculation->guesses.count - 1].round < guess->round)
        speculation->answered = NULL;
    return false;
}

/* Gives a test its outcome with no wait, if it can. */
static bool guess_outcome(Frame *frame, const Node *test) {
    Speculation *speculation = &frame->walker->speculation;
    LoopRun *run = frame->innermost;
    if (!run)
        return false;
    run->tests++;
    Guess guess = {test, run->done, (int)operand_of(frame, test).scalar.whole,
                   frame->interpreter.values[test->id].whole};
    if (run == speculation->answered) {
        if (!take_answer(speculation, &guess))
            return false;
    } else if (run == speculation->run && speculation->may_guess) {
        PUSH(&frame->walker->batch.lasting, speculation->guesses, guess);
    } else {
        return false;
    }
    hold_operand(frame, test, (Operand){.scalar = {guess.outcome}});
    return true;
}

static bool take_node(Frame *frame, const Node *node) {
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
    case OP_LOAD: frame->entries[node->id] = 0; break;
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
        if (node->op == OP_IF && frame->entries[node->arguments[0]->id] &&
            guess_outcome(frame, node->arguments[0]))
            return false;
        break;
    default:
        if (op_is(node->op, PURE) && node->count)
            return defer_operation(frame, node);
    }
    need_arguments(frame, node, node->count);
    return false;
}

bool defer_node(Interpreter *interpreter, const Node *node) {
    Frame *frame = interpreter->context;
    const bool *has_failed = &frame->walker->speculation.has_failed;
    if (!*has_failed)
        make_room(frame->walker, node->call ? node->call->variables.count + 1 : 1);
    return *has_failed || take_node(frame, node) || *has_failed;
}
