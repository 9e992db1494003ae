#include "backends/webgpu/wgsl/ahead.h"

#include "ir/range.h"

typedef struct Finder {
    const Node *loop;
    Ahead ahead;
    bool *is_inside;     /* by node id */
    const Node **stores; /* by array id: the last in the loop */
    int *store_counts;
} Finder;

static void note_node(Node *node, void *context) {
    Finder *finder = context;
    finder->is_inside[node->id] = true;
    if (node->op == OP_STORE || node->op == OP_EMIT || node->op == OP_LOCAL) {
        finder->stores[node->array->id] = node;
        finder->store_counts[node->array->id] += node->op == OP_LOCAL ? 2 : 1;
    }
}

static bool has_early_arguments(const Finder *finder, const Node *node) {
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        if (argument && finder->is_inside[argument->id] && !finder->ahead.is_early[argument->id])
            return false;
    }
    return true;
}

/* Whether an index is the loop's counter, or minus that, plus what all rounds share. */
static int64_t direction_of(const Finder *finder, const Affine *index) {
    int64_t direction = 0;
    for (int i = 0; i < index->count; i++) {
        if (finder->is_inside[index->terms[i].value->id])
            return 0;
        direction += index->terms[i].value == finder->loop ? index->terms[i].factor : 0;
    }
    return direction * direction == 1 ? direction : 0;
}

/* Finds how many rounds before a load's own the store sets its element. It must come later in the
 * body, be done in every round, and move along one axis. */
static bool find_lag(const Finder *finder, const Node *load, const Node *store, int64_t *lag) {
    const Node *step = finder->loop->arguments[2], *later = load;
    while (later && later != store)
        later = later->next;
    if (!later || !(node_is_whole(step, 1) || node_is_whole(step, -1)))
        return false;
    int moving = 0;
    for (int axis = 0; axis < load->array->rank; axis++) {
        Node *set = store->arguments[axis], *read = load->arguments[axis];
        if (store->boundary[axis] > BOUNDARY_INSIDE)
            return false;
        if (set == read && set != finder->loop && !finder->is_inside[set->id])
            continue;
        Affine ours = affine_of(read), theirs = affine_of(set);
        int64_t direction = direction_of(finder, &theirs);
        if (!direction || !affine_same_terms(&ours, &theirs))
            return false;
        *lag = (theirs.constant - ours.constant) * direction * step->constant.whole;
        moving++;
        if (*lag < 0 && load->boundary[axis] > BOUNDARY_INSIDE) /* it may turn back at the end */
            return false;
    }
    return moving == 1;
}

static void place_load(Finder *finder, const Node *load) {
    const Node *store = finder->stores[load->array->id];
    int64_t lag = 0;
    if (store && !load->is_before_loop &&
        (finder->store_counts[load->array->id] > 1 || !find_lag(finder, load, store, &lag)))
        return;
    finder->ahead.is_early[load->id] = lag <= 0;
    finder->ahead.maker[load->id] = lag == 1 ? store : NULL;
}

Ahead find_ahead(Arena *arena, const Function *kernel, const Node *loop) {
    Finder finder = {loop,
                     {NEW_ARRAY(arena, bool, kernel->node_count),
                      NEW_ARRAY(arena, const Node *, kernel->node_count)},
                     NEW_ARRAY(arena, bool, kernel->node_count),
                     NEW_ARRAY(arena, const Node *, kernel->arrays.count),
                     NEW_ARRAY(arena, int, kernel->arrays.count)};
    block_visit(&loop->body, note_node, &finder);
    finder.ahead.is_early[loop->id] = true;
    FOR_EACH_NODE (node, loop->body) {
        if (!has_early_arguments(&finder, node))
            continue;
        if (node->op == OP_LOAD)
            place_load(&finder, node);
        else
            finder.ahead.is_early[node->id] = op_is(node->op, PURE);
    }
    return finder.ahead;
}
