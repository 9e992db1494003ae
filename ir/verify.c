#include "ir/verify.h"

#include "ir/print.h"

typedef struct Verifier {
    Arena *arena;
    const Function *function;
    const char *pass;
    bool *in_scope;
} Verifier;

static const char *pure_fault(const Node *node) {
    if (node->count == 0 || node->op == OP_BITCAST || node->op == OP_FROM_HALF ||
        node->op == OP_TO_HALF)
        return NULL;
    if (node->op == OP_CAST)
        return node->type == LK_F16 || node->arguments[0]->type == LK_F16 ? "f16 has no cast"
                                                                          : NULL;
    Type operand = node->arguments[node->count - 1]->type;
    bool selects = node->op == OP_SELECT;
    if (selects && node->arguments[0]->type != LK_BOOL)
        return "the condition is not a bool";
    for (int i = selects; i < node->count; i++)
        if (node->arguments[i]->type != operand)
            return "the arguments differ in type";
    if (!selects && !op_accepts(node->op, operand))
        return "the operation is not defined for this type";
    return node->type == (op_is(node->op, COMPARES) ? LK_BOOL : operand)
               ? NULL
               : "the result has the wrong type";
}

static const char *access_fault(const Node *node) {
    const Array *array = node->array;
    bool to_list = node->op == OP_EMIT && array->collect == COLLECT_LIST;
    if (node->count != (node->op == OP_LOAD ? 2 * array->rank : to_list ? 1 : array->rank + 1))
        return "the number of indices is not the array's rank";
    Type element = array->emits.is_by_cell ? LK_F64 : array->type;
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i] &&
            node->arguments[i]->type != (i < node_index_count(node) ? LK_I32 : element))
            return "an index or element has the wrong type";
    return NULL;
}

static const char *type_fault(const Node *node) {
    if (op_is(node->op, PURE))
        return pure_fault(node);
    if (op_is(node->op, ACCESSES))
        return access_fault(node);
    Type wanted = node->type;
    switch (node->op) {
    case OP_IF:
    case OP_ASSERT: wanted = LK_BOOL; break;
    case OP_SET: wanted = node->target->type; break;
    case OP_OUTPUT: wanted = node->array->type; break;
    case OP_VARIABLE:
    case OP_FOR: break;
    default: return NULL;
    }
    return node->count && node->arguments[0]->type != wanted ? "the argument has the wrong type"
                                                             : NULL;
}

static const char *fault_of(const Verifier *verifier, const Node *node) {
    int arity = OP_INFO[node->op].arity;
    if (arity != VARIOUS && node->count != arity)
        return "the number of arguments is wrong";
    if (op_is(node->op, PLANS) && verifier->function->is_kernel)
        return "a kernel holds a plan's operation";
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        if (!argument && node->op != OP_LOAD)
            return "an argument is missing";
        if (argument && (!verifier->in_scope[argument->id] || !op_is(argument->op, VALUE)))
            return "an argument is not a value in scope";
    }
    if (node->target && !verifier->in_scope[node->target->id])
        return "the target is not in scope";
    return type_fault(node);
}

static void close_scope(Verifier *verifier, const Block *block) {
    FOR_EACH_NODE (node, *block)
        verifier->in_scope[node->id] = false;
}

static void verify_block(Verifier *verifier, const Block *block) {
    FOR_EACH_NODE (node, *block) {
        const char *fault = fault_of(verifier, node);
        if (fault) {
            Text line = {.arena = verifier->arena};
            print_node(&line, node);
            error_throw(verifier->arena->error, LK_ERROR_INTERNAL, node->place,
                        "bad IR in '%s' after %s: %s, at `%s`", verifier->function->name,
                        verifier->pass, fault, text_string(&line));
        }
        verifier->in_scope[node->id] = true;
        if (!op_is(node->op, NESTS))
            continue;
        verify_block(verifier, &node->body);
        close_scope(verifier, &node->body);
        verify_block(verifier, &node->otherwise);
        close_scope(verifier, &node->otherwise);
        verifier->in_scope[node->id] = false;
    }
}

void verify(Arena *arena, const Function *function, const char *pass) {
    Verifier verifier = {arena, function, pass, NEW_ARRAY(arena, bool, function->node_count)};
    verify_block(&verifier, &function->setup);
    verify_block(&verifier, &function->body);
}
