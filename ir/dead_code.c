#include "ir/simplify.h"

typedef struct Liveness {
    Arena *arena;
    bool *live;
    NodeList *sets; /* by variable id */
    NodeList found; /* live, with arguments still to be marked */
} Liveness;

static void mark(Liveness *state, Node *node) {
    if (!node || state->live[node->id])
        return;
    state->live[node->id] = true;
    PUSH(state->arena, state->found, node);
}

static void mark_root(Node **root, void *context) {
    mark(context, *root);
}

static void mark_if_effect(Node *node, void *context) {
    Liveness *state = context;
    if (node->op == OP_SET)
        PUSH(state->arena, state->sets[node->target->id], node);
    else if (node->op == OP_LOAD
                 ? node_may_fault(node)
                 : op_is(node->op, NESTS) || (!op_is(node->op, VALUE) && node->op != OP_VARIABLE))
        mark(state, node);
}

static void sweep(const Liveness *state, Block *block) {
    Node *node = block->first;
    block->first = block->last = NULL;
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        bool empty = false;
        if (op_is(node->op, NESTS)) {
            sweep(state, &node->body);
            sweep(state, &node->otherwise);
            empty = !node->body.first && !node->otherwise.first && node->op != OP_LOOP;
        }
        if (state->live[node->id] && !empty)
            block_append(block, node);
    }
}

void remove_dead_code(Arena *arena, Function *kernel) {
    Liveness state = {arena, NEW_ARRAY(arena, bool, kernel->node_count),
                      .sets = NEW_ARRAY(arena, NodeList, kernel->node_count)};
    function_visit_roots(kernel, mark_root, &state);
    function_visit(kernel, mark_if_effect, &state);
    while (state.found.count) {
        Node *node = state.found.items[--state.found.count];
        for (int i = 0; i < node->count; i++)
            mark(&state, node->arguments[i]);
        mark(&state, node->target);
        FOR_EACH (set, state.sets[node->id])
            mark(&state, *set);
    }
    sweep(&state, &kernel->setup);
    sweep(&state, &kernel->body);
}
