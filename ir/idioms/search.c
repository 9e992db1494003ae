#include "ir/idioms/search.h"

#include "ir/idioms/conditions.h"

typedef struct Search {
    Copier copier;
    const Origins *origins;
    const Pattern *pattern;
    Ramp slot;
    /* What the loop carries from round to round: variables, and its own counter if it has one. */
    NodeList state;
    /* For each of those, and then for whether the block's first slot got to the loop. */
    Node *saved[MOST_FOLDS + 1];
    Array *tables[MOST_FOLDS + 1];
} Search;

static bool starts_alike(const Search *search, const Node *variable) {
    const Origins *origins = search->origins;
    const NodeList *assignments = &origin_of(origins, variable)->assignments;
    return !(sources_of(origins, variable) & from_axis(search->pattern->axis)) &&
           is_inside(origins, assignments->items[1], search->pattern->loop);
}

static const char *read_search(Arena *scratch, Search *search) {
    const Origins *origins = search->origins;
    const Pattern *pattern = search->pattern;
    Node *loop = pattern->loop;
    if (!loop || !has_plain_lead(origins, loop))
        return "its probes are not in the kernel's first loop";
    if ((pattern->test->op != OP_LT && pattern->test->op != OP_LE) ||
        !(pattern->test->arguments[0] == pattern->bin ||
          pattern->test->arguments[1] == pattern->bin) ||
        !read_ramp(pattern->bin, pattern->axis, &search->slot))
        return "it does not simply order each probe against the slot's index";
    const bool *follows = find_followers(scratch, origins, loop, pattern->axis, pattern->test);
    bool differs = follows[pattern->key->id];
    for (int i = 0; i < loop->count; i++)
        differs |= (sources_of(origins, loop->arguments[i]) & from_axis(pattern->axis)) != 0;
    if (loop->op == OP_FOR)
        PUSH(scratch, search->state, loop);
    for (int at = 0; at < origin_of(origins, loop)->position; at++) {
        Node *variable = origins->nodes.items[at];
        bool is_carried = false;
        FOR_EACH (assignment, origin_of(origins, variable)->assignments)
            is_carried |= is_inside(origins, *assignment, loop);
        if (is_carried)
            PUSH(scratch, search->state, variable);
        differs |= is_carried && !starts_alike(search, variable);
    }
    FOR_EACH_INSIDE (node, origins, loop) {
        if (has_effect(*node) || op_is((*node)->op, REPEATS) || search->state.count > MOST_FOLDS)
            return "its loop does more than search";
        differs |= !op_is((*node)->op, PURE) && follows[(*node)->id];
    }
    return differs ? "its slots differ in more than one comparison" : NULL;
}

static Type saved_type(const Search *search, int number) {
    return number < search->state.count ? search->state.items[number]->type : LK_BOOL;
}

/* ---- start ---- */

static void save_state(Search *search) {
    Copier *copier = &search->copier;
    Builder *builder = &copier->builder;
    for (int i = 0; i < search->state.count; i++) {
        Node *carrier = copy_of(copier, search->state.items[i]);
        build_set(builder, search->saved[i],
                  carrier->op == OP_FOR ? carrier : build_get(builder, carrier));
    }
    build_set(builder, search->saved[search->state.count], ramp_is_exact(copier, &search->slot));
}

static void leave_if_slots_part(Search *search) {
    Copier *copier = &search->copier;
    Builder *builder = &copier->builder;
    const Pattern *pattern = search->pattern;
    Node *last = build_binary(builder, OP_ADD, copier->cell[pattern->axis],
                              build_number(builder, LK_I32, SEARCH_BLOCK - 1));
    Node *end = build_binary(builder, OP_SUB, copy_of(copier, copier->old->domain[pattern->axis]),
                             build_number(builder, LK_I32, 1));
    Node *whole = ramp_at(copier, &search->slot, build_binary(builder, OP_MIN, last, end));
    Node *slot = build_cast(builder, pattern->bin->type, build_cast(builder, LK_I32, whole));
    Node *key = copy_of(copier, pattern->key);
    bool key_is_first = pattern->test->arguments[0] == pattern->key;
    Node *other = build_binary(builder, pattern->test->op, key_is_first ? key : slot,
                               key_is_first ? slot : key);
    Node *branch = build_begin(
        builder, (Node){OP_IF, ARGUMENTS(build_binary(builder, OP_NE,
                                                      copy_of(copier, pattern->test), other))});
    build_exit(builder, copy_of(copier, pattern->loop));
    build_end(builder, branch);
}

static bool intercept_start(Copier *copier, const Node *node) {
    Search *search = (Search *)copier;
    const Pattern *pattern = search->pattern;
    if (node == pattern->loop->body.first)
        save_state(search);
    if (node != pattern->test)
        return is_beside_loop(search->origins, node, pattern->loop);
    copy_node(copier, node);
    leave_if_slots_part(search);
    return true;
}

static Function *derive_start(Arena *arena, Arena *scratch, Search *search) {
    Copier *copier = &search->copier;
    Builder *builder = &copier->builder;
    int axis = search->pattern->axis;
    copier_begin(copier, scratch, search->origins->kernel);
    Node *block = build_number(builder, LK_I32, SEARCH_BLOCK);
    Node **extent = &builder->function->domain[axis];
    *extent =
        build_unary(builder, OP_NEG,
                    build_binary(builder, OP_DIV, build_unary(builder, OP_NEG, *extent), block));
    copier->cell[axis] = build_binary(builder, OP_MUL, copier->cell[axis], block);
    for (int i = 0; i <= search->state.count; i++)
        search->saved[i] = build_variable(builder, "state", saved_type(search, i), NULL);
    copier->intercept = intercept_start;
    copy_block(copier, &copier->old->body);
    for (int i = 0; i <= search->state.count; i++)
        copier_output(copier, search->saved[i]);
    return copier_end(copier, arena);
}

/* ---- finish ---- */

static bool intercept_finish(Copier *copier, const Node *node) {
    Search *search = (Search *)copier;
    Builder *builder = &copier->builder;
    if (node != search->pattern->loop)
        return false;
    Node *block[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        block[axis] = axis != search->pattern->axis
                          ? copier->cell[axis]
                          : build_binary(builder, OP_DIV, copier->cell[axis],
                                         build_number(builder, LK_I32, SEARCH_BLOCK));
    Node *is_saved = build_load(builder, search->tables[search->state.count], block);
    Node *bounds[3] = {0};
    for (int i = 0; i < node->count; i++)
        bounds[i] = copy_of(copier, node->arguments[i]);
    for (int i = 0; i < search->state.count; i++) {
        Node *saved = build_load(builder, search->tables[i], block);
        Node *variable =
            search->state.items[i] == node ? NULL : copy_of(copier, search->state.items[i]);
        if (variable)
            build_set(builder, variable,
                      build_select(builder, is_saved, saved, build_get(builder, variable)));
        else
            bounds[0] = build_select(builder, is_saved, saved, bounds[0]);
    }
    Node *loop = copier->copy[node->id] = build_begin(
        builder, (Node){node->op, node->type, .count = node->count, .arguments = bounds});
    copy_block(copier, &node->body);
    build_end(builder, loop);
    return true;
}

static Function *derive_finish(Arena *arena, Arena *scratch, Search *search) {
    Copier *copier = &search->copier;
    copier_begin(copier, scratch, search->origins->kernel);
    for (int i = 0; i <= search->state.count; i++)
        search->tables[i] = copier_add_table(copier, saved_type(search, i));
    copier_keep_results(copier);
    copier->intercept = intercept_finish;
    copy_block(copier, &copier->old->body);
    return copier_end(copier, arena);
}

const char *derive_search(Arena *arena, Arena *scratch, const Origins *origins,
                          const Pattern *pattern, Rewrite *rewrite) {
    Search search = {.origins = origins, .pattern = pattern};
    const char *obstacle = read_search(scratch, &search);
    if (obstacle)
        return obstacle;
    rewrite->table_count = search.state.count + 1;
    rewrite->start = derive_start(arena, scratch, &search);
    rewrite->finish = derive_finish(arena, scratch, &search);
    return NULL;
}
