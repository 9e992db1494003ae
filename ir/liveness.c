#include "ir/liveness.h"

#include <string.h>

#include "ir/site.h"

typedef uint64_t *Set; /* of array ids */

typedef struct Liveness {
    Builder *builder;
    size_t words;
    Set *after;      /* by id of an open nest: what is live after it */
    LIST(Set) spare; /* so that the sets are as many as the nests are deep */
} Liveness;

static bool has(const uint64_t *set, const Array *array) {
    return set[array->id / 64] >> array->id % 64 & 1;
}

static void put(Set set, const Array *array, bool member) {
    uint64_t bit = UINT64_C(1) << array->id % 64;
    set[array->id / 64] = member ? set[array->id / 64] | bit : set[array->id / 64] & ~bit;
}

static Set copy(const Liveness *state, Set to, const uint64_t *from) {
    return memcpy(to, from, state->words * sizeof *to);
}

static void unite(const Liveness *state, Set set, const uint64_t *other) {
    for (size_t i = 0; i < state->words; i++)
        set[i] |= other[i];
}

static void insert(Block *block, Node *after, Node *node) {
    Node **link = after ? &after->next : &block->first;
    node->next = *link;
    *link = node;
    if (!node->next)
        block->last = node;
}

static void release(const Liveness *state, Block *block, Node *after, ArrayList dead) {
    if (dead.count == 0)
        return;
    state->builder->block = NEW(state->builder->arena, Block);
    Node *node =
        build(state->builder, (Node){OP_RELEASE, .call = NEW(state->builder->arena, Call)});
    node->call->reads = dead;
    insert(block, after, node);
}

/* `excepted` may be null. */
static ArrayList members(const Liveness *state, const uint64_t *set, const uint64_t *excepted) {
    ArrayList list = {0};
    for (size_t i = 0; i < state->words; i++)
        for (uint64_t left = excepted ? set[i] & ~excepted[i] : set[i]; left; left &= left - 1)
            PUSH(state->builder->arena, list,
                 state->builder->function->arrays.items[64 * i + (size_t)__builtin_ctzll(left)]);
    return list;
}

static void release_lost(const Liveness *state, Block *block, Node *after, const uint64_t *before,
                         const uint64_t *now) {
    release(state, block, after, members(state, before, now));
}

static void note_needs(const Liveness *state, Site *site, const uint64_t *live) {
    site->needed = members(state, live, NULL);
    FOR_EACH (array, site->named_before) {
        (*array)->is_read_on_resuming |= !has(live, *array);
        PUSH(state->builder->arena, site->needed, *array);
    }
}

/* Each of these turns what is live after something into what is live before it. They change the
 * plan only when `marking`, which is once. */

static void through_block(Liveness *state, Block *block, Set live, bool marking);

static void through_call(Liveness *state, Block *block, Node *node, Set live, bool marking) {
    Call *call = node->call;
    ArrayList unread = {0};
    FOR_EACH (array, call->writes) {
        if (marking && !has(live, *array))
            PUSH(state->builder->arena, unread, *array);
        put(live, *array, false);
    }
    release(state, block, node, unread);
    if (marking && node->site)
        note_needs(state, node->site, live);
    if (marking)
        call->last = NEW_ARRAY(state->builder->arena, bool, call->reads.count);
    for (int i = call->reads.count - 1; i >= 0; i--) {
        if (marking)
            call->last[i] = !has(live, call->reads.items[i]);
        put(live, call->reads.items[i], true);
    }
}

static void through_branch(Liveness *state, Node *branch, Set live, Set taken, bool marking) {
    Set other = state->after[branch->id];
    through_block(state, &branch->body, copy(state, taken, live), marking);
    through_block(state, &branch->otherwise, other, marking);
    unite(state, copy(state, live, taken), other);
    if (marking) {
        release_lost(state, &branch->body, NULL, live, taken);
        release_lost(state, &branch->otherwise, NULL, live, other);
    }
}

static void through_loop(Liveness *state, Block *block, Node *loop, Set live, Set round,
                         bool marking) {
    /* What is live at the top of a round needs no more than one look at the body. */
    if (loop->op == OP_LOOP)
        memset(live, 0, state->words * sizeof *live);
    through_block(state, &loop->body, copy(state, round, live), false);
    unite(state, live, round);
    if (!marking)
        return;
    if (loop->site)
        note_needs(state, loop->site, live);
    through_block(state, &loop->body, copy(state, round, live), true);
    release_lost(state, &loop->body, NULL, live, round);
    release_lost(state, block, loop, live, state->after[loop->id]);
}

static Set take_set(Liveness *state) {
    return state->spare.count ? state->spare.items[--state->spare.count]
                              : NEW_ARRAY(state->builder->arena, uint64_t, state->words);
}

static void through_nest(Liveness *state, Block *block, Node *nest, Set live, bool marking) {
    Set working = take_set(state);
    state->after[nest->id] = copy(state, take_set(state), live);
    if (nest->op == OP_IF)
        through_branch(state, nest, live, working, marking);
    else if (nest->op == OP_BLOCK)
        through_block(state, &nest->body, live, marking);
    else
        through_loop(state, block, nest, live, working, marking);
    PUSH(state->builder->arena, state->spare, working);
    PUSH(state->builder->arena, state->spare, state->after[nest->id]);
}

static void through_block(Liveness *state, Block *block, Set live, bool marking) {
    NodeList nodes = {0};
    FOR_EACH_NODE (node, *block)
        if (node->call || node->array || op_is(node->op, NESTS) || node->op == OP_EXIT)
            PUSH(state->builder->arena, nodes, node);
    while (nodes.count) {
        Node *node = nodes.items[--nodes.count];
        if (node->call) {
            through_call(state, block, node, live, marking);
        } else if (node->array) {
            ArrayList dead = {0};
            if (marking && node->array->kind == ARRAY_VARIABLE && !has(live, node->array))
                PUSH(state->builder->arena, dead, node->array);
            release(state, block, node, dead);
            put(live, node->array, true);
        } else if (node->op == OP_EXIT) {
            copy(state, live, state->after[node->target->id]);
        } else {
            through_nest(state, block, node, live, marking);
        }
    }
}

void mark_last_uses(Builder *builder) {
    Function *plan = builder->function;
    Liveness state = {builder, (size_t)plan->arrays.count / 64 + 1,
                      .after = NEW_ARRAY(builder->arena, Set, plan->node_count)};
    Set live = NEW_ARRAY(builder->arena, uint64_t, state.words);
    FOR_EACH (result, plan->results)
        if (result->array)
            put(live, result->array, true);
    through_block(&state, &plan->body, live, true);
}
