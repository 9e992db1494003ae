#include "checkpoint/route.h"

typedef struct Search {
    Arena *arena;
    Route route;
    const Node *end;
    int *next_loop;   /* by the id of a skipped node: that of the route's next loop, or 0 */
    bool *is_at_hand; /* by array id */
    bool is_blocked;
} Search;

static bool find_nests(Search *search, const Block *block, uint64_t offset) {
    FOR_EACH_NODE (node, *block) {
        PUSH(search->arena, search->route.nests, node);
        if ((node->site && (uint64_t)node->site->offset == offset) ||
            find_nests(search, &node->body, offset) || find_nests(search, &node->otherwise, offset))
            return true;
        search->route.nests.count--;
    }
    return false;
}

static bool is_before_arguments(const Search *search, const Node *node) {
    const Site *site = search->end->site;
    return node->id >= site->statement_start && node->id < site->arguments_start;
}

static bool follows_from_others(const Route *route, const Node *node) {
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i] && route->treatments[node->arguments[i]->id] < RESTORED)
            return false;
    return op_is(node->op, PURE) ||
           (node->op == OP_LOAD && node->array->kind == ARRAY_TABLE && !node_may_fault(node));
}

static void mark_restored(Search *search, const Function *plan) {
    Treatment *treatments = search->route.treatments;
    FOR_EACH_NODE (node, plan->setup)
        treatments[node->id] = RESTORED;
    for (const Declared *each = search->end->site->declared; each; each = each->earlier) {
        if (each->scalar)
            treatments[each->scalar->id] = RESTORED;
        else
            search->is_at_hand[each->array->id] = true;
        for (int axis = 0; axis < FILL_COUNT; axis++)
            if (each->fill[axis])
                treatments[each->fill[axis]->id] = RESTORED;
    }
    for (int i = 0; search->end->call && i < search->end->call->variables.count; i++)
        treatments[search->end->call->variables.items[i]->id] = RESTORED; /* by the call's end */
}

static void treat_block(Search *search, const Function *plan, int depth) {
    Route *route = &search->route;
    int next_loop = 0;
    for (int inner = route->nests.count - 1; inner >= depth; inner--)
        if (op_is(route->nests.items[inner]->op, REPEATS))
            next_loop = route->nests.items[inner]->id;
    bool is_in_statement = false; /* releases are added last, so their ids say nothing */
    for (const Node *node = route_block(route, plan, depth)->first;
         node != route->nests.items[depth]; node = node->next) {
        if (node->op != OP_RELEASE)
            is_in_statement = is_before_arguments(search, node);
        if (is_in_statement || route->treatments[node->id] != RESTORED)
            route->treatments[node->id] =
                is_in_statement || follows_from_others(route, node) ? REPEATED : SKIPPED;
        search->next_loop[node->id] = next_loop;
    }
}

static void check_use(Search *search, const Node *user, const Node *used) {
    if (!used || search->route.treatments[used->id] != SKIPPED)
        return;
    int loop = search->next_loop[used->id];
    search->is_blocked |=
        user->id > (loop ? loop : search->end->id) || is_before_arguments(search, user);
}

static void check_node(Node *node, void *context) {
    Search *search = context;
    for (int i = 0; i < node->count; i++)
        check_use(search, node, node->arguments[i]);
    check_use(search, node, node->target);
    if (node->call && is_before_arguments(search, node))
        FOR_EACH (array, node->call->writes)
            search->is_at_hand[(*array)->id] = true;
}

/* A checkpoint has only the shapes of the arrays that a plan was called with. */
static void check_setup(Node *node, void *context) {
    ((Search *)context)->is_blocked |= node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER;
}

Route find_route(Arena *arena, const Function *plan, uint64_t offset, bool is_called) {
    Search search = {.arena = arena};
    if (!find_nests(&search, &plan->body, offset))
        return (Route){0};
    search.end = route_end(&search.route);
    search.route.treatments = NEW_ARRAY(arena, Treatment, plan->node_count);
    search.next_loop = NEW_ARRAY(arena, int, plan->node_count);
    search.is_at_hand = NEW_ARRAY(arena, bool, plan->arrays.count);
    mark_restored(&search, plan);
    for (int depth = 0; depth < search.route.nests.count; depth++)
        treat_block(&search, plan, depth);

    block_visit(&plan->body, check_node, &search);
    if (is_called)
        block_visit(&plan->setup, check_setup, &search);
    FOR_EACH (array, plan->arrays)
        search.is_blocked |= (*array)->kind != ARRAY_LOCAL && (*array)->kind != ARRAY_TABLE &&
                             site_needs(search.end->site, *array) &&
                             !search.is_at_hand[(*array)->id];
    return search.is_blocked ? (Route){0} : search.route;
}
