#include "plan/unknown.h"

bool has_unknown_argument(const Interpreter *interpreter, const Node *node) {
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i] && is_unknown(interpreter, node->arguments[i]))
            return true;
    return false;
}

static void forget_if_set(Node *node, void *values) {
    if (node->op == OP_SET)
        ((Scalar *)values)[node->target->id].whole = UNKNOWN_EXTENT;
}

bool skip_unknown(Interpreter *interpreter, const Node *node) {
    if (op_is(node->op, NESTS)) {
        block_visit(&node->body, forget_if_set, interpreter->values);
        block_visit(&node->otherwise, forget_if_set, interpreter->values);
        return true;
    }
    bool is_local = node->array && node->array->kind == ARRAY_LOCAL;
    bool skips = op_is(node->op, ACCESSES) || is_local || node->op == OP_ASSERT ||
                 (op_is(node->op, PURE) && has_unknown_argument(interpreter, node));
    if (skips)
        interpreter->values[node->id].whole = UNKNOWN_EXTENT;
    return skips;
}
