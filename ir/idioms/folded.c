/* The three kernels of a fold. See ir/idioms/rewrite.h. */
#include <stdlib.h>

#include "ir/idioms/folding.h"

typedef struct Deriving {
    Copier copier;
    const Folding *folding;
    /* Variables, for the results. */
    Node *totals[MOST_FOLDS], *trips[MOST_LEVELS];
    Node *targets[MOST_FOLDS], *terms[MOST_FOLDS][2];
    Node *candidate;       /* the bin that the key points to, while that is being looked for */
    const Folding *sought; /* whose key that is */
    Array *tables[MOST_FOLDS + 1];
} Deriving;

static Deriving *begin(Arena *scratch, const Folding *folding) {
    Deriving *state = NEW(scratch, Deriving);
    state->folding = folding;
    copier_begin(&state->copier, scratch, folding->origins->kernel);
    return state;
}

static Node *by_number(Builder *builder, Op op, Node *value, int64_t number) {
    return build_binary(builder, op, value, build_number(builder, value->type, number));
}

static int level_of(const Folding *folding, const Node *loop) {
    for (int level = 0; level < folding->levels; level++)
        if (folding->loops[level] == loop)
            return level;
    return -1;
}

static int64_t step_of(const Node *loop) {
    return loop->arguments[2]->constant.whole;
}

/* ---- start ---- */

/* A cell's rounds of a loop, or -1 if they cannot be folded. */
static Node *trips_of(Deriving *state, int level) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    const Folding *folding = state->folding;
    const Pattern *pattern = folding->pattern;
    const Node *loop = folding->loops[level];
    Node *first = build_cast(builder, LK_I64, copy_of(copier, loop->arguments[0]));
    Node *end = build_cast(builder, LK_I64, copy_of(copier, loop->arguments[1]));
    if (level == 0 && pattern->test && pattern->kind == PREFIX_PER_CELL) {
        Node *bound =
            by_number(builder, OP_ADD, ramp_at(copier, &folding->bin, copier->cell[pattern->axis]),
                      folding->includes_bin != folding->is_reversed);
        first = folding->is_reversed ? build_binary(builder, OP_MAX, first, bound) : first;
        end = folding->is_reversed ? end : build_binary(builder, OP_MIN, end, bound);
    }
    int64_t stride = llabs(step_of(loop));
    Node *span = step_of(loop) > 0 ? build_binary(builder, OP_SUB, end, first)
                                   : build_binary(builder, OP_SUB, first, end);
    Node *trips = by_number(
        builder, OP_MAX,
        by_number(builder, OP_DIV, by_number(builder, OP_ADD, span, stride - 1), stride), 0);
    Node *fits = by_number(builder, OP_LE, trips, INT32_MAX);
    if (pattern->test)
        fits = build_binary(builder, OP_AND, fits, ramp_is_exact(copier, &folding->bin));
    FOR_EACH (other, folding->others)
        fits = build_binary(builder, OP_AND, fits, ramp_is_exact(copier, &other->bin));
    return build_select(builder, fits, build_cast(builder, LK_I32, trips),
                        build_number(builder, LK_I32, -1));
}

/* An inner loop's bounds are found by going into the first round of the one round it. */
static void record_trips(Deriving *state, int level) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    const Node *loop = state->folding->loops[level];
    Node *trips = trips_of(state, level), *zero = build_number(builder, LK_I32, 0);
    Node *runs = build_binary(builder, OP_LT, zero, trips);
    build_set(builder, state->trips[level], trips);
    if (level > 0) /* or the outer loops' own reads would be left out */
        build_set(builder, state->trips[0],
                  build_select(builder, runs, build_get(builder, state->trips[0]),
                               build_number(builder, LK_I32, -1)));
    if (level == state->folding->levels - 1)
        return;
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(runs)});
    copier->copy[loop->id] = copy_of(copier, loop->arguments[0]);
    copy_block(copier, &loop->body);
    build_end(builder, branch);
}

static bool intercept_start(Copier *copier, const Node *node) {
    Deriving *state = (Deriving *)copier;
    const Folding *folding = state->folding;
    int level = level_of(folding, node);
    for (int i = 0; level == 0 && i < folding->updates.count; i++)
        build_set(
            &copier->builder, state->totals[i],
            build_get(&copier->builder, copy_of(copier, folding->updates.items[i].set->target)));
    if (level >= 0)
        record_trips(state, level);
    return level >= 0 ||
           is_beside_loop(folding->origins, node, folding->loops[folding->levels - 1]);
}

static Function *derive_start(Arena *arena, Arena *scratch, const Folding *folding) {
    Deriving *state = begin(scratch, folding);
    Copier *copier = &state->copier;
    for (int i = 0; i < folding->updates.count; i++)
        state->totals[i] =
            build_variable(&copier->builder, "total", folding->updates.items[i].fold.type, NULL);
    for (int level = 0; level < folding->levels; level++)
        state->trips[level] = build_variable(&copier->builder, "trips", LK_I32, NULL);
    copier->intercept = intercept_start;
    copy_block(copier, &copier->old->body);
    for (int i = 0; i < folding->updates.count; i++)
        copier_output(copier, state->totals[i]);
    for (int level = 0; level < folding->levels; level++)
        copier_output(copier, state->trips[level]);
    return copier_end(copier, arena);
}

/* ---- terms ---- */

static void copy_one_round(Deriving *state, int level) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    const Node *loop = state->folding->loops[level];
    Node *first = copy_of(copier, loop->arguments[0]);
    int64_t step = step_of(loop);
    if (level == 0 && state->folding->is_reversed) {
        first = by_number(builder, OP_SUB, copy_of(copier, loop->arguments[1]), step);
        step = -step;
    }
    copier->copy[loop->id] = build_binary(
        builder, OP_ADD, by_number(builder, OP_MUL, build_index(builder, level), step), first);
    copy_block(copier, &loop->body);
}

/* A fused test sees the product before it is rounded, which may carry it across a half. */
static Node *nearest_to_product(Copier *copier, const Pattern *pattern) {
    Builder *builder = &copier->builder;
    Node *a = copy_of(copier, pattern->fused->arguments[0]);
    Node *b = copy_of(copier, pattern->fused->arguments[1]);
    Node *near = build_unary(builder, OP_ROUND, build_binary(builder, OP_MUL, a, b));
    Node *rest = build(
        builder, (Node){OP_FMA, a->type, ARGUMENTS(a, b, build_unary(builder, OP_NEG, near))});
    Node *carry = build_unary(builder, OP_TRUNC, build_binary(builder, OP_ADD, rest, rest));
    Node *nearest = build_binary(builder, OP_ADD, near, carry);
    return pattern->bin->op == OP_NEG ? nearest : build_unary(builder, OP_NEG, nearest);
}

/* The only cell that can match the key. Its own test then says whether it does. */
static void record_candidate(Deriving *state) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    const Pattern *pattern = state->sought->pattern;
    const Ramp *bin = &state->sought->bin;
    Node *key =
        pattern->fused ? nearest_to_product(copier, pattern) : copy_of(copier, pattern->key);
    if (pattern->match == MATCH_NEAR || state->sought->is_centred)
        key = build_unary(builder, state->sought->is_centred ? OP_FLOOR : OP_ROUND, key);
    Node *offset =
        build_cast(builder, LK_I32, ramp_at(copier, bin, build_number(builder, LK_I32, 0)));
    Node *rise = build_binary(builder, OP_SUB, build_cast(builder, LK_I32, key), offset);
    Node *index =
        by_number(builder, OP_DIV, bin->slope < 0 ? build_unary(builder, OP_NEG, rise) : rise,
                  llabs(bin->slope));
    build_set(builder, state->candidate, index);
}

static bool is_bin_axis(const Folding *folding, int axis) {
    bool is = axis == folding->pattern->axis;
    FOR_EACH (other, folding->others)
        is |= axis == other->pattern->axis;
    return is;
}

/* The present cell's position in its line, or else the line's length. */
static Node *place_in_line(Deriving *state, bool is_length) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    Node *place = build_number(builder, LK_I32, is_length);
    for (int axis = 0; axis < copier->old->rank; axis++) {
        if (!is_bin_axis(state->folding, axis))
            continue;
        place = build_binary(builder, OP_MUL, place, copy_of(copier, copier->old->domain[axis]));
        place = is_length ? place : build_binary(builder, OP_ADD, place, copier->cell[axis]);
    }
    return place;
}

static void record_update(Deriving *state, int number) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    const Update *update = &state->folding->updates.items[number];
    Node *target = place_in_line(state, false), *nowhere = place_in_line(state, true);
    FOR_EACH (gate, update->gates)
        target = build_select(builder, copy_of(copier, gate->condition),
                              gate->holds ? target : nowhere, gate->holds ? nowhere : target);
    build_set(builder, state->targets[number], target);
    for (int i = 0; i < fold_term_count(&update->fold); i++)
        build_set(builder, state->terms[number][i], copy_of(copier, update->terms[i]));
}

static bool intercept_terms(Copier *copier, const Node *node) {
    Deriving *state = (Deriving *)copier;
    const Folding *folding = state->folding;
    int level = level_of(folding, node);
    if (level >= 0)
        copy_one_round(state, level);
    if (state->candidate && node == state->sought->pattern->test)
        record_candidate(state);
    for (int i = 0; !state->candidate && i < folding->updates.count; i++)
        if (node == folding->updates.items[i].set)
            record_update(state, i);
    return level >= 0 || is_beside_loop(folding->origins, node, folding->loops[0]);
}

/* Goes through the round as the given cell, to see its key, and makes the key's bin the cell. */
static void move_to_bin(Deriving *state, const Folding *sought) {
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    Node *extent = copy_of(copier, copier->old->domain[sought->pattern->axis]);
    state->sought = sought;
    state->candidate = build_variable(builder, "bin", LK_I32, NULL);
    copy_block(copier, &copier->old->body);
    copier->cell[sought->pattern->axis] = build_binary(
        builder, OP_MIN, by_number(builder, OP_MAX, build_get(builder, state->candidate), 0),
        by_number(builder, OP_SUB, extent, 1));
    state->candidate = NULL;
}

static Function *derive_terms(Arena *arena, Arena *scratch, const Folding *folding) {
    Deriving *state = begin(scratch, folding);
    Copier *copier = &state->copier;
    Builder *builder = &copier->builder;
    Function *kernel = builder->function;
    kernel->rank = folding->levels;
    for (int level = 0; level < MAX_RANK; level++) {
        kernel->domain[level] = level < folding->levels ? copier_add_scalar(copier) : NULL;
        kernel->index_name[level] = "round";
    }
    for (int axis = 0; axis < copier->old->rank; axis++)
        copier->cell[axis] = copier_add_scalar(copier);
    for (int i = 0; i < folding->updates.count; i++) {
        const Fold *fold = &folding->updates.items[i].fold;
        state->targets[i] = build_variable(builder, "target", LK_I32, place_in_line(state, true));
        for (int term = 0; term < fold_term_count(fold); term++)
            state->terms[i][term] = build_variable(builder, "term", fold->type, NULL);
    }
    copier->intercept = intercept_terms;
    if (folding->pattern->kind == SCAN_PER_BIN)
        move_to_bin(state, folding);
    FOR_EACH (other, folding->others)
        move_to_bin(state, other);
    copy_block(copier, &copier->old->body);
    for (int i = 0; i < folding->updates.count; i++) {
        copier_output(copier, state->targets[i]);
        for (int term = 0; term < 2 && state->terms[i][term]; term++)
            copier_output(copier, state->terms[i][term]);
    }
    return copier_end(copier, arena);
}

/* ---- finish ---- */

static bool intercept_finish(Copier *copier, const Node *node) {
    Deriving *state = (Deriving *)copier;
    Builder *builder = &copier->builder;
    const Folding *folding = state->folding;
    if (node != folding->loops[0])
        return false;
    Node *trips = build_load(builder, state->tables[folding->updates.count], copier->cell);
    Node *branch =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(by_number(builder, OP_LT, trips, 0))});
    copy_node(copier, node);
    build_otherwise(builder, branch);
    for (int i = 0; i < folding->updates.count; i++)
        build_set(builder, copy_of(copier, folding->updates.items[i].set->target),
                  build_load(builder, state->tables[i], copier->cell));
    build_end(builder, branch);
    return true;
}

static Function *derive_finish(Arena *arena, Arena *scratch, const Folding *folding) {
    Deriving *state = begin(scratch, folding);
    Copier *copier = &state->copier;
    for (int i = 0; i <= folding->updates.count; i++)
        state->tables[i] = copier_add_table(
            copier, i < folding->updates.count ? folding->updates.items[i].fold.type : LK_I32);
    copier_keep_results(copier);
    copier->intercept = intercept_finish;
    copy_block(copier, &copier->old->body);
    return copier_end(copier, arena);
}

void derive_folded(Arena *arena, Arena *scratch, const Folding *folding, Rewrite *rewrite) {
    const Origins *origins = folding->origins;
    const Node *load = folding->pattern->load;
    rewrite->levels = folding->levels;
    FOR_EACH (other, folding->others)
        rewrite->other_axes |= 1U << other->pattern->axis;
    Sources other_axes = FROM_AXES & ~from_axis(rewrite->axis) & ~(Sources)rewrite->other_axes;
    rewrite->shared_slot = sources_of(origins, load) & other_axes ? -1 : load->array->slot;
    FOR_EACH_INSIDE (each, origins, folding->loops[0]) {
        const Node *node = *each;
        rewrite->walks_columns |=
            node->op == OP_LOAD && changes_in(origins, node, folding->loops[0]) &&
            !changes_in(origins, node->arguments[node->array->rank - 1], folding->loops[0]);
    }
    FOR_EACH (update, folding->updates)
        rewrite->folds[rewrite->fold_count++] = update->fold;
    rewrite->table_count = rewrite->fold_count + 1;
    rewrite->start = derive_start(arena, scratch, folding);
    rewrite->terms = derive_terms(arena, scratch, folding);
    rewrite->finish = derive_finish(arena, scratch, folding);
}
