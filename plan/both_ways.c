/* A branch that only works out scalars need not wait for its condition. Both ways are taken, and
 * each assignment selects between the new value and the old. That covers `&&`, `||`, `?:` and
 * functions that return early. */
#include "plan/frame.h"

enum { MOST_ENTRIES_OF_NODE = 3 };

static const Operand YES = {.scalar = {true}}, NO = {.scalar = {false}};

/* Whether it only works out scalars. Its exits may lead only to the end of `innermost`. */
static bool is_inert(const Frame *frame, const Node *node, const Node *innermost) {
    if (node->op == OP_EXIT)
        return node->target == innermost;
    if (node->op == OP_IF || node->op == OP_BLOCK) {
        innermost = node->op == OP_BLOCK ? node : innermost;
        FOR_EACH_NODE (inner, node->body)
            if (!is_inert(frame, inner, innermost))
                return false;
        FOR_EACH_NODE (inner, node->otherwise)
            if (!is_inert(frame, inner, innermost))
                return false;
        return true;
    }
    if (node->op == OP_VARIABLE || node->op == OP_GET || node->op == OP_ASSERT)
        return true;
    return (node->op == OP_SET || op_is(node->op, PURE)) && node->count &&
           is_computable(frame, node->type) &&
           is_computable(frame, node->arguments[node->count - 1]->type);
}

static Operand choose(Frame *frame, Type type, Operand condition, Operand yes, Operand no) {
    return deferred_operate(deferred_of(frame->walker), (Operation){OP_SELECT, type, type},
                            (Operand[]){condition, yes, no}, frame->interpreter.function->math);
}

void defer_assertion(Frame *frame, const Node *assertion, Operand reached) {
    Operand holds =
        choose(frame, LK_BOOL, reached, operand_of(frame, assertion->arguments[0]), YES);
    if (!operands_are_same(holds, YES))
        deferred_add(deferred_of(frame->walker), (DeferredEntry){{OP_ASSERT, LK_BOOL, LK_BOOL},
                                                                 {holds},
                                                                 frame->interpreter.function,
                                                                 assertion});
}

/* Each of these takes whether control reaches its start, and returns whether it reaches its end. */

static Operand take_block(Frame *frame, const Block *block, Operand reached);

static Operand take_branch(Frame *frame, const Node *branch, Operand reached) {
    Operand condition = operand_of(frame, branch->arguments[0]);
    Operand first = choose(frame, LK_BOOL, condition, reached, NO);
    Operand second =
        branch->otherwise.first ? choose(frame, LK_BOOL, condition, NO, reached) : reached;
    Operand first_end = take_block(frame, &branch->body, first);
    Operand second_end = take_block(frame, &branch->otherwise, second);
    return operands_are_same(first, first_end) && operands_are_same(second, second_end)
               ? reached
               : choose(frame, LK_BOOL, condition, first_end, second_end);
}

static Operand take_node(Frame *frame, const Node *node, Operand reached) {
    switch (node->op) {
    case OP_EXIT: return NO;
    case OP_IF: return take_branch(frame, node, reached);
    case OP_BLOCK: take_block(frame, &node->body, reached); break;
    case OP_ASSERT: defer_assertion(frame, node, reached); break;
    case OP_SET:
        hold_operand(frame, node->target,
                     choose(frame, node->type, reached, operand_of(frame, node->arguments[0]),
                            operand_of(frame, node->target)));
        break;
    default: defer_node(&frame->interpreter, node);
    }
    return reached;
}

static Operand take_block(Frame *frame, const Block *block, Operand reached) {
    FOR_EACH_NODE (node, *block)
        if (!operands_are_same(reached, NO))
            reached = take_node(frame, node, reached);
    return reached;
}

bool take_both_ways(Frame *frame, const Node *nest) {
    int entries = deferred_of(frame->walker)->entries.count;
    if (!entries || (nest->op == OP_IF && !frame->entries[nest->arguments[0]->id]) ||
        !is_inert(frame, nest, NULL))
        return false;
    int nodes = 1 + block_size(&nest->body) + block_size(&nest->otherwise);
    if (entries + MOST_ENTRIES_OF_NODE * nodes >= MOST_DEFERRED)
        return false;
    take_node(frame, nest, YES);
    return true;
}
