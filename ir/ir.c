#include "ir/ir.h"

#include "base/numbers.h"
#include "base/text.h"

void block_visit(const Block *block, void (*visit)(Node *node, void *context), void *context) {
    FOR_EACH_NODE (node, *block) {
        visit(node, context);
        if (op_is(node->op, NESTS)) {
            block_visit(&node->body, visit, context);
            block_visit(&node->otherwise, visit, context);
        }
    }
}

void function_visit(const Function *function, void (*visit)(Node *node, void *context),
                    void *context) {
    block_visit(&function->setup, visit, context);
    block_visit(&function->body, visit, context);
}

static void visit_lowering(Lowering *lowering, void (*visit)(Node **root, void *context),
                           void *context) {
    for (int axis = 0; axis < lowering->rank; axis++)
        visit(&lowering->index[axis], context);
    if (lowering->is_thin)
        visit(&lowering->is_thin, context);
    FOR_EACH (key, lowering->keys) {
        visit(&key->value, context);
        if (key->base)
            visit(&key->base, context);
    }
}

void function_visit_roots(Function *function, void (*visit)(Node **root, void *context),
                          void *context) {
    if (function->requirement)
        visit(&function->requirement, context);
    if (function->lowering)
        visit_lowering(function->lowering, visit, context);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        Node **own[] = {&function->domain[axis], &function->valid_low[axis],
                        &function->valid_high[axis]};
        for (int i = 0; i < COUNT_OF(own); i++)
            if (*own[i])
                visit(own[i], context);
        FOR_EACH (array, function->arrays) {
            AxisMap *map = &(*array)->map[axis];
            Node **held[] = {&(*array)->extent[axis], &map->low, &map->high};
            for (int i = 0; i < COUNT_OF(held); i++)
                if (*held[i])
                    visit(held[i], context);
        }
    }
}

void block_append(Block *block, Node *node) {
    node->next = NULL;
    if (block->last)
        block->last->next = node;
    else
        block->first = node;
    block->last = node;
}

static void count_node(Node *node, void *count) {
    (void)node;
    ++*(int *)count;
}

void block_append_all(Block *block, Node *first) {
    for (Node *node = first, *next = NULL; node; node = next) {
        next = node->next;
        block_append(block, node);
    }
}

int block_size(const Block *block) {
    int count = 0;
    block_visit(block, count_node, &count);
    return count;
}

bool node_may_fault(const Node *node) {
    /* Even a mode that moves the index fails on an axis with no elements. */
    for (int axis = 0; axis < node_index_count(node); axis++)
        if (node->boundary[axis] != BOUNDARY_INSIDE && node->boundary[axis] != BOUNDARY_FILL)
            return true;
    return false;
}

int64_t boundary_index(Boundary boundary, int64_t index, int64_t extent) {
    if (index >= 0 && index < extent)
        return index;
    if (extent == 0)
        return -1;
    switch (boundary) {
    case BOUNDARY_CLAMP: return clamped(index, 0, extent - 1);
    case BOUNDARY_WRAP: return floor_modulo(index, extent);
    case BOUNDARY_MIRROR: {
        int64_t period = most(2 * extent - 2, 1);
        int64_t phase = floor_modulo(index, period);
        return least(phase, period - phase);
    }
    case BOUNDARY_SYMMETRIC: {
        int64_t phase = floor_modulo(index, 2 * extent);
        return least(phase, 2 * extent - 1 - phase);
    }
    default: return -1;
    }
}

const char *boundary_name(Boundary boundary) {
    static const char *const names[] = {"check",  "inside",    "clamp", "wrap",
                                        "mirror", "symmetric", "fill"};
    return names[boundary];
}

const char *collect_name(Collect collect) {
    static const char *const names[] = {"sum", "min", "max", "set", "list"};
    return names[collect];
}

const char *unnamed_index(int axis) {
    static const char *const names[MAX_RANK] = {"i", "j", "k", "l", "m", "n", "o", "p"};
    return names[axis];
}

const char *unnamed_shape(Arena *arena, Type type, int rank) {
    Text text = {.arena = arena};
    text_add(&text, "%s", type_name(type));
    for (int axis = 0; axis < rank; axis++)
        text_add(&text, "%s_%s", axis ? ", " : "[", axis == rank - 1 ? "]" : "");
    return text_string(&text);
}

typedef struct Count {
    Op op;
    int slot; /* that it must access, or -1 */
    int count;
} Count;

static void count_match(Node *node, void *context) {
    Count *found = context;
    found->count += node->op == found->op && (found->slot < 0 || node->array->slot == found->slot);
}

int count_operations(const Function *function, Op op) {
    Count found = {op, -1, 0};
    function_visit(function, count_match, &found);
    return found.count;
}

int count_reads(const Function *kernel, int slot) {
    Count found = {OP_LOAD, slot, 0};
    function_visit(kernel, count_match, &found);
    return found.count;
}

Port *scalar_parameter(const Function *function, int number) {
    Port *port = function->parameters.items;
    while (port->rank || number--)
        port++;
    return port;
}

bool kernel_collects(const Function *kernel) {
    return kernel->results.items[kernel->results.count - 1].array->kind == ARRAY_COLLECTOR;
}

bool kernel_scatters(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (result->array->kind == ARRAY_COLLECTOR && result->rank)
            return true;
    return false;
}

bool kernel_sweeps(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (result->array->is_swept)
            return true;
    return false;
}
