/* Straight-line code needs no masks and hides nothing from the analyses, so this pass makes as much
 * of it as it can. It only relinks nodes; the rebuild that follows puts them in order again. */
#include "ir/build.h"
#include "ir/simplify.h"

enum {
    MOST_SPECULATED_COST = 16, /* of both sides of a branch */
    MOST_ADDED_NESTING = 64
};

typedef struct Straighten {
    Arena *arena;
    Builder builder;
    int *exits; /* by id: how many leave this block */
} Straighten;

static void count_exit(Node *node, void *exits) {
    if (node->op == OP_EXIT)
        ((int *)exits)[node->target->id]++;
}

static bool always_exits(const Block *block) {
    const Node *last = block->last;
    return last && (last->op == OP_EXIT || (last->op == OP_IF && always_exits(&last->body) &&
                                            always_exits(&last->otherwise)));
}

/* `block` ends where `target` does. What follows a branch with one side that always exits moves
 * into its other side, after which an exit to the target is the last thing done, and can go. */
static void remove_tail_exits(Straighten *state, Block *block, const Node *target, int depth) {
    Node *node = block->first;
    *block = (Block){0};
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        if (node->op == OP_EXIT && node->target == target) {
            state->exits[target->id]--;
            return;
        }
        block_append(block, node);
        if (node->op != OP_IF || depth == MOST_ADDED_NESTING)
            continue;
        if (always_exits(&node->body))
            block_append_all(&node->otherwise, next);
        else if (always_exits(&node->otherwise))
            block_append_all(&node->body, next);
        else if (next)
            continue;
        remove_tail_exits(state, &node->body, target, depth + 1);
        remove_tail_exits(state, &node->otherwise, target, depth + 1);
        return;
    }
}

/* The cost of running a block whether or not it is taken. */
static int speculation_cost(const Block *block) {
    int cost = 0;
    FOR_EACH_NODE (node, *block) {
        bool harmless = op_is(node->op, PURE) || node->op == OP_VARIABLE || node->op == OP_GET ||
                        node->op == OP_SET;
        if (node->op == OP_LOAD) {
            harmless = true;
            for (int axis = 0; axis < node->array->rank; axis++)
                harmless &= node->boundary[axis] == BOUNDARY_INSIDE;
        }
        cost += harmless ? OP_INFO[node->op].cost : MOST_SPECULATED_COST + 1;
    }
    return cost;
}

static void speculate(Straighten *state, Block *into, Node *condition, Node *node, bool taken) {
    Builder *builder = &state->builder;
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        if (node->op == OP_SET) {
            /* In a block of its own, so that the builder reuses nothing from it. */
            Block *made = builder->block = NEW(state->arena, Block);
            builder->place = node->place;
            Node *value = node->arguments[0], *old = build_get(builder, node->target);
            node->arguments[0] =
                build_select(builder, condition, taken ? value : old, taken ? old : value);
            block_append_all(into, made->first);
        }
        block_append(into, node);
    }
}

static void straighten_block(Straighten *state, Block *block) {
    Node *node = block->first;
    Block result = {0};
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        if (node->op == OP_BLOCK)
            remove_tail_exits(state, &node->body, node, 0);
        if (op_is(node->op, NESTS)) {
            straighten_block(state, &node->body);
            straighten_block(state, &node->otherwise);
        }
        if (node->op == OP_BLOCK && state->exits[node->id] == 0) {
            block_append_all(&result, node->body.first);
        } else if (node->op == OP_IF &&
                   speculation_cost(&node->body) + speculation_cost(&node->otherwise) <=
                       MOST_SPECULATED_COST) {
            speculate(state, &result, node->arguments[0], node->body.first, true);
            speculate(state, &result, node->arguments[0], node->otherwise.first, false);
        } else {
            block_append(&result, node);
        }
    }
    *block = result;
}

void straighten(Arena *arena, Function *kernel) {
    Straighten state = {arena, builder_resume(arena, kernel),
                        NEW_ARRAY(arena, int, kernel->node_count)};
    function_visit(kernel, count_exit, state.exits);
    straighten_block(&state, &kernel->setup);
    straighten_block(&state, &kernel->body);
}
