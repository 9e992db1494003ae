/* An unrolled loop repeats its tests, as `if solid[y, x]` does for each direction of a lattice.
 * Made one branch, they are tested once and share their arithmetic. */
#include "ir/simplify.h"

/* A branch, and what has come after it and must stay there. */
typedef struct Joining {
    Node *branch;
    Block after;
    bool has_effects; /* those do more than work out values and set variables */
    int *stays;       /* by id: `round` for such a node, and for a variable that one touches */
    int round;
    bool is_blocked; /* the node that was last looked at cannot go before them */
} Joining;

static bool is_plain_value(const Node *node) {
    return op_is(node->op, PURE) || node->op == OP_VARIABLE ||
           (node->op == OP_LOAD &&
            (node->array->kind == ARRAY_PARAMETER || node->array->kind == ARRAY_TABLE));
}

static bool has_effect(const Node *node) {
    return !is_plain_value(node) && node->op != OP_GET && node->op != OP_SET && node->op != OP_IF;
}

static void check_node(Node *node, void *context) {
    Joining *self = context;
    self->is_blocked |= node->op == OP_EXIT || (has_effect(node) && self->has_effects) ||
                        (node->target && self->stays[node->target->id] == self->round);
    for (int i = 0; i < node->count; i++)
        self->is_blocked |=
            node->arguments[i] && self->stays[node->arguments[i]->id] == self->round;
}

static void note_exit(Node *node, void *found) {
    *(bool *)found |= node->op == OP_EXIT;
}

static void visit_sides(const Node *branch, void (*visit)(Node *, void *), void *context) {
    block_visit(&branch->body, visit, context);
    block_visit(&branch->otherwise, visit, context);
}

static bool can_move_up(Joining *self, Node *node) {
    self->is_blocked = false;
    check_node(node, self);
    visit_sides(node, check_node, self);
    return !self->is_blocked;
}

static void leave_after(Joining *self, Node *node) {
    self->stays[node->id] = self->round;
    if (node->target)
        self->stays[node->target->id] = self->round;
    self->has_effects |= has_effect(node);
    block_append(&self->after, node);
}

/* Returns the first node that it has not placed. `before` gets those that can precede the branch.
 */
static Node *join_later(Joining *self, Block *before, const Node *last) {
    Node *next = self->branch->next;
    for (bool is_done = false; !is_done;) {
        Node *node = next;
        next = node->next;
        is_done = node == last;
        if (node->op != OP_IF) {
            if (is_plain_value(node) && can_move_up(self, node))
                block_append(before, node);
            else
                leave_after(self, node);
        } else if (can_move_up(self, node)) {
            block_append_all(&self->branch->body, node->body.first);
            block_append_all(&self->branch->otherwise, node->otherwise.first);
        } else {
            block_append(&self->after, node);
            break;
        }
    }
    return next;
}

/* The last of the branches on the same condition that follow with only plain code between. */
static const Node *last_alike(const Node *branch) {
    bool exits = false;
    visit_sides(branch, note_exit, &exits);
    const Node *last = NULL;
    for (const Node *node = branch->next; node && !exits && node->op != OP_EXIT; node = node->next)
        if (node->op == OP_IF && node->arguments[0] == branch->arguments[0])
            last = node;
        else if (op_is(node->op, NESTS))
            break;
    return last;
}

static void join_in_block(Joining *self, Block *block) {
    Node *node = block->first;
    *block = (Block){0};
    for (Node *next = NULL; node; node = next) {
        const Node *last = node->op == OP_IF ? last_alike(node) : NULL;
        *self = (Joining){node, .stays = self->stays, self->round + 1};
        next = last ? join_later(self, block, last) : node->next;
        block_append(block, node);
        block_append_all(block, self->after.first);
        join_in_block(self, &node->body);
        join_in_block(self, &node->otherwise);
    }
}

void join_branches(Arena *arena, Function *kernel) {
    Joining joining = {.stays = NEW_ARRAY(arena, int, kernel->node_count)};
    join_in_block(&joining, &kernel->body);
}
