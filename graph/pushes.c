#include "graph/pushes.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "graph/outputs.h"
#include "ir/access.h"
#include "ir/range.h"
#include "ir/rebuild.h"

enum { MOST_PUSHES = 128, MOST_NODES = 12000 /* before they are shared */, MOST_CHOICES = 4 };

/* What a push has in the kernel that is being built. */
typedef struct Site {
    const Node *value, *condition;
    const Block *block;
} Site;

/* The kernel is copied twice: to find its pushes, and then with a variable for what each keeps. */
typedef struct Pusher {
    Builder builder;
    const Function *old;
    unsigned unrolled;
    int64_t index[MAX_RANK]; /* on the unrolled axes, of the copy under way */
    Array **arrays;
    const Splice *splice;
    HeldOutputs outputs;
    Pushes pushes;
    LIST(Site) sites;
    Node ***values, **flags; /* by slot and component, and by word; null the first time */
    bool has_exits, has_failed;
} Pusher;

static int axis_left(unsigned unrolled, int axis) {
    return axis - __builtin_popcount(unrolled & ((1U << axis) - 1));
}

/* ---- One emit ---- */

static void require_inside(Builder *builder, Node *condition, Node *index, Node *extent) {
    Node *inside = build_binary(
        builder, OP_AND, build_binary(builder, OP_LE, build_number(builder, LK_I32, 0), index),
        build_binary(builder, OP_LT, index, extent));
    build(builder, (Node){OP_ASSERT, LK_BOOL,
                          ARGUMENTS(build_binary(builder, OP_OR, inside,
                                                 build_unary(builder, OP_NOT, condition))),
                          .text = "an emit is outside its array"});
}

static void locate(Pusher *state, Push *push, const Node *emit, int axis, Node *index,
                   Node *condition) {
    Node *extent = splice_value(state->splice, emit->array->extent[axis]);
    bool is_remainder = index->op == OP_MOD && index->arguments[1] == extent;
    Affine form = affine_of(is_remainder ? index->arguments[0] : index), size = affine_of(extent);
    bool wraps = is_remainder || emit->boundary[axis] == BOUNDARY_WRAP;
    int along = push->along[axis] = affine_axis(&form);
    if (wraps && along >= 0 && llabs(affine_turns(&form, &size)) == 1)
        affine_add(&form, -affine_turns(&form, &size), &size);
    state->has_failed |= (along != NO_AXIS && (affine_take_index(&form, along) != 1 ||
                                               llabs(form.constant) > FURTHEST_PUSH)) ||
                         form.count;
    push->index[axis] = form.constant;
    push->wraps |= (unsigned)wraps << axis;
    if (!wraps && emit->boundary[axis] != BOUNDARY_INSIDE)
        require_inside(&state->builder, condition, index, extent);
    for (int old = 0; old < state->old->rank; old++)
        if (state->unrolled >> old & 1)
            push->order[old] = state->index[old];
        else if (axis_left(state->unrolled, old) == along)
            push->order[old] = -form.constant;
}

/* Pushes of one value share its place, and those that are made together share a flag. */
static void add_push(Pusher *state, const Node *emit, Node *const *arguments, Node *condition) {
    Builder *builder = &state->builder;
    Pushes *pushes = &state->pushes;
    Site site = {arguments[emit->array->rank], condition, builder->block};
    Push push = {emit->array->slot, .value = -1, .flag = EVERY_CELL};
    for (int axis = 0; axis < emit->array->rank; axis++)
        locate(state, &push, emit, axis, arguments[axis], condition);
    for (int i = 0; i < state->sites.count; i++) {
        const Site *other = &state->sites.items[i];
        if (other->value == site.value && pushes->list.items[i].slot == push.slot)
            push.value = pushes->list.items[i].value;
        if (other->block == site.block && other->condition == condition && !state->has_exits)
            push.flag = pushes->list.items[i].flag;
    }
    push.value = push.value < 0 ? pushes->value_counts[push.slot]++ : push.value;
    bool needs_flag = push.flag == EVERY_CELL &&
                      (site.block != &builder->function->body || !node_is_whole(condition, 1));
    push.flag = needs_flag ? pushes->flag_count++ : push.flag;
    PUSH(builder->arena, pushes->list, push);
    PUSH(builder->arena, state->sites, site);
    state->has_failed |= pushes->list.count > MOST_PUSHES;
    if (!state->values)
        return;
    build_set(builder, state->values[push.slot][push.value], arguments[emit->array->rank]);
    if (!needs_flag)
        return;
    Node *word = state->flags[push.flag / FLAG_BITS];
    Node *bit = build_select(builder, condition,
                             build_number(builder, LK_U32, INT64_C(1) << push.flag % FLAG_BITS),
                             build_number(builder, LK_U32, 0));
    build_set(builder, word, build_binary(builder, OP_OR, build_get(builder, word), bit));
}

/* An emit whose indices are chosen, as a bounce-back's are, is a push to each place. */
static void add_choices(Pusher *state, const Node *emit, Node *const *arguments, Node *condition,
                        int depth) {
    Builder *builder = &state->builder;
    Node *test = NULL;
    for (int axis = 0; axis < emit->array->rank && depth < MOST_CHOICES; axis++)
        test = !test && arguments[axis]->op == OP_SELECT ? arguments[axis]->arguments[0] : test;
    if (!test)
        add_push(state, emit, arguments, condition);
    for (int side = 1; test && side <= 2 && !state->has_failed; side++) {
        Node *chosen[MAX_RANK + 1] = {0};
        for (int i = 0; i < emit->count; i++)
            chosen[i] = i < emit->array->rank && arguments[i]->op == OP_SELECT &&
                                arguments[i]->arguments[0] == test
                            ? arguments[i]->arguments[side]
                            : arguments[i];
        Node *holds = side == 1 ? test : build_unary(builder, OP_NOT, test);
        add_choices(state, emit, chosen, build_binary(builder, OP_AND, condition, holds),
                    depth + 1);
    }
}

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Pusher *state = context;
    if (old->op == OP_INDEX)
        return state->unrolled >> old->number & 1
                   ? build_number(builder, LK_I32, state->index[old->number])
                   : build_index(builder, axis_left(state->unrolled, old->number));
    if (old->op == OP_OUTPUT) {
        HeldOutput held = hold_output(old, model);
        for (int axis = 0; axis < state->old->rank; axis++)
            held.components[axis_following(old->array, axis)] = state->index[axis];
        PUSH(builder->arena, state->outputs, held);
        return held.value;
    }
    if (old->op != OP_EMIT || !old->array->rank)
        return NULL;
    if (!state->has_failed)
        add_choices(state, old, model->arguments, build_number(builder, LK_BOOL, true), 0);
    return model->arguments[0];
}

/* ---- The kernel ---- */

static void add_ports(Pusher *state, ArrayKind kind) {
    FOR_EACH (old, state->old->arrays) {
        if ((*old)->kind != kind || is_array_collector(*old))
            continue;
        Array *array = state->arrays[(*old)->slot] = build_port_like(&state->builder, *old);
        for (int axis = 0; kind == ARRAY_OUTPUT && axis < state->old->rank; axis++)
            array->components |= (state->unrolled >> axis & 1) << axis_following(*old, axis);
    }
}

static Pusher begin_pusher(Arena *arena, const Function *old, unsigned unrolled) {
    Pusher state = {begin_like(arena, old, old->name),
                    old,
                    unrolled,
                    .arrays = NEW_ARRAY(arena, Array *, old->slot_count),
                    .pushes.value_counts = NEW_ARRAY(arena, int, old->slot_count),
                    .has_exits = count_operations(old, OP_EXIT) > 0};
    add_ports(&state, ARRAY_PARAMETER);
    add_ports(&state, ARRAY_OUTPUT);
    return state;
}

/* Makes a copy of the body for each index of the unrolled axes, from `axis` on. */
static void splice_copies(Pusher *state, int axis) {
    const Function *old = state->old;
    Function *kernel = state->builder.function;
    if (axis < old->rank) {
        int64_t count = state->unrolled >> axis & 1 ? old->domain[axis]->constant.whole : 1;
        for (state->index[axis] = 0; state->index[axis] < count; state->index[axis]++)
            splice_copies(state, axis + 1);
        return;
    }
    Splice *splice = splice_begin(&state->builder, old, state->arrays, replace, state);
    for (int own = 0; !state->splice && own < old->rank; own++) {
        if (state->unrolled >> own & 1)
            continue;
        kernel->index_name[kernel->rank] = old->index_name[own];
        kernel->domain[kernel->rank++] = splice_value(splice, old->domain[own]);
    }
    state->splice = splice;
    splice_body(splice);
}

static bool emits_in_loop(const Block *block, bool is_in_loop) {
    FOR_EACH_NODE (node, *block)
        if ((is_in_loop && node->op == OP_EMIT && node->array->rank) ||
            emits_in_loop(&node->body, is_in_loop || op_is(node->op, REPEATS)) ||
            emits_in_loop(&node->otherwise, is_in_loop))
            return true;
    return false;
}

bool find_pushes(Arena *arena, const Function *kernel, unsigned unrolled, Pushes *pushes) {
    int64_t nodes = block_size(&kernel->body);
    for (int axis = 0; axis < kernel->rank; axis++)
        nodes *= unrolled >> axis & 1 ? kernel->domain[axis]->constant.whole : 1;
    if (nodes > MOST_NODES || emits_in_loop(&kernel->body, false) || !outputs_can_be_held(kernel) ||
        axis_left(unrolled, kernel->rank) == MAX_RANK)
        return false;
    Pusher state = begin_pusher(arena, kernel, unrolled);
    add_ports(&state, ARRAY_COLLECTOR);
    splice_copies(&state, 0);
    *pushes = state.pushes;
    return !state.has_failed;
}

/* An output with a variable for each of its components. */
typedef struct Kept {
    Array *array;
    Node **variables;
    int count;
} Kept;

static Kept add_kept(Pusher *state, const char *name, Type type, int count) {
    Builder *builder = &state->builder;
    Array model = {ARRAY_OUTPUT,
                   .name = name,
                   .place = state->old->place,
                   .type = type,
                   .rank = 1 + axis_left(state->unrolled, state->old->rank),
                   .components = 1};
    Kept kept = {build_port_like(builder, &model), NEW_ARRAY(builder->arena, Node *, count), count};
    for (int i = 0; i < count; i++)
        kept.variables[i] = build_variable(builder, name, type, NULL);
    return kept;
}

static void store_kept(Builder *builder, const Kept *kept) {
    kept->array->extent[0] = build_number(builder, LK_I32, kept->count);
    for (int axis = 1; axis < kept->array->rank; axis++)
        kept->array->extent[axis] = builder->function->domain[axis - 1];
    for (int i = 0; i < kept->count; i++)
        store_output(builder, kept->array,
                     &(HeldOutput){.components = {i},
                                   .value = build_get(builder, kept->variables[i]),
                                   .place = kept->array->place});
}

Function *keep_pushes(Arena *arena, const Function *kernel, unsigned unrolled,
                      const Pushes *pushes) {
    Pusher state = begin_pusher(arena, kernel, unrolled);
    LIST(Kept) all = {0};
    state.values = NEW_ARRAY(arena, Node **, kernel->slot_count);
    FOR_EACH (port, kernel->results) {
        if (!is_array_collector(port->array))
            continue;
        int slot = port->array->slot;
        PUSH(arena, all, add_kept(&state, port->name, port->type, pushes->value_counts[slot]));
        state.values[slot] = all.items[all.count - 1].variables;
    }
    if (pushes->flag_count) {
        PUSH(arena, all,
             add_kept(&state, "flags", LK_U32, (int)ceiling_divide(pushes->flag_count, FLAG_BITS)));
        state.flags = all.items[all.count - 1].variables;
    }
    add_ports(&state, ARRAY_COLLECTOR);
    splice_copies(&state, 0);
    FOR_EACH (held, state.outputs)
        store_output(&state.builder, state.arrays[held->slot], held);
    FOR_EACH (kept, all)
        store_kept(&state.builder, kept);
    return state.builder.function;
}
