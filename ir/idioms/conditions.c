#include "ir/idioms/conditions.h"

#include "base/numbers.h"
#include "ir/build_affine.h"

bool has_plain_lead(const Origins *origins, const Node *loop) {
    for (int at = 0; at < origin_of(origins, loop)->position; at++)
        if (op_is(origins->nodes.items[at]->op, REPEATS) ||
            origins->nodes.items[at]->op == OP_LOCAL)
            return false;
    return true;
}

bool has_effect(const Node *node) {
    return node->op == OP_OUTPUT || node->op == OP_EMIT || node->op == OP_ASSERT ||
           node->op == OP_STORE || node->op == OP_LOCAL;
}

bool is_beside_loop(const Origins *origins, const Node *node, const Node *loop) {
    return has_effect(node) || origin_of(origins, node)->position > origin_of(origins, loop)->last;
}

/* ---- What follows the cell ---- */

typedef struct Following {
    const Origins *origins;
    const Node *loop;
    Sources axis;
    bool *follows;
} Following;

static bool node_follows(const Following *state, const Node *node) {
    const Origins *origins = state->origins;
    const Node *parent = origin_of(origins, node)->parent;
    if (node->op == OP_INDEX)
        return sources_of(origins, node) & state->axis;
    if (node->op == OP_GET)
        return changes_in(origins, node, state->loop) ||
                       is_inside(origins, node->target, state->loop)
                   ? state->follows[node->target->id]
                   : sources_of(origins, node) & state->axis;
    bool follows = !op_is(node->op, PURE) && parent != state->loop && state->follows[parent->id];
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        if (argument && argument != state->loop)
            follows |= is_inside(origins, argument, state->loop)
                           ? state->follows[argument->id]
                           : (sources_of(origins, argument) & state->axis) != 0;
    }
    return follows;
}

bool *find_followers(Arena *arena, const Origins *origins, const Node *loop, int axis,
                     const Node *cut) {
    Following state = {origins, loop, from_axis(axis),
                       NEW_ARRAY(arena, bool, origins->kernel->node_count)};
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_INSIDE (each, origins, loop) {
            const Node *node = *each;
            if (node == cut || state.follows[node->id] || !node_follows(&state, node))
                continue;
            grew = state.follows[node->id] = true;
            if (node->op == OP_SET)
                state.follows[node->target->id] = true;
        }
    }
    return state.follows;
}

/* ---- Ramps ---- */

bool read_ramp(Node *value, int axis, Ramp *ramp) {
    /* Below this an f32 also holds the halves between whole numbers. */
    enum { EXACT_IN_F32 = 1 << 23 };
    *ramp = (Ramp){axis, .lowest = INT32_MIN, .highest = INT32_MAX};
    for (; value->op == OP_CAST; value = value->arguments[0]) {
        Type type = value->type;
        if (type == LK_BOOL)
            return false;
        if (type == LK_F64)
            continue;
        ramp->lowest = most(ramp->lowest, type == LK_F32 ? -EXACT_IN_F32 : TYPE_INFO[type].lowest);
        if (type_size(type) < 8)
            ramp->highest =
                least(ramp->highest, type == LK_F32 ? EXACT_IN_F32 : TYPE_INFO[type].highest);
    }
    if (value->type != LK_I32)
        return false;
    ramp->offset = affine_of(value);
    ramp->slope = affine_take_index(&ramp->offset, axis);
    for (int i = 0; i < ramp->offset.count; i++)
        if (!ramp->offset.terms[i].value->invariant)
            return false;
    return ramp->slope != 0;
}

Node *ramp_at(Copier *copier, const Ramp *ramp, Node *index) {
    Builder *builder = &copier->builder;
    Affine offset = ramp->offset;
    for (int i = 0; i < offset.count; i++)
        offset.terms[i].value = copy_of(copier, offset.terms[i].value);
    Node *rise = build_binary(builder, OP_MUL, build_cast(builder, LK_I64, index),
                              build_number(builder, LK_I64, ramp->slope));
    return build_binary(builder, OP_ADD, rise, affine_build(builder, &offset));
}

static Node *is_within(Builder *builder, Node *value, int64_t lowest, int64_t highest) {
    return build_binary(
        builder, OP_AND, build_binary(builder, OP_LE, build_number(builder, LK_I64, lowest), value),
        build_binary(builder, OP_LE, value, build_number(builder, LK_I64, highest)));
}

Node *ramp_is_exact(Copier *copier, const Ramp *ramp) {
    Builder *builder = &copier->builder;
    Node *extent = copy_of(copier, copier->old->domain[ramp->axis]);
    Node *first = ramp_at(copier, ramp, build_number(builder, LK_I32, 0));
    Node *last = ramp_at(copier, ramp,
                         build_binary(builder, OP_SUB, extent, build_number(builder, LK_I32, 1)));
    Node *ends =
        build_binary(builder, OP_AND, is_within(builder, first, ramp->lowest, ramp->highest),
                     is_within(builder, last, ramp->lowest, ramp->highest));
    return build_binary(
        builder, OP_AND, ends,
        is_within(builder, build_binary(builder, OP_SUB, last, first), -INT32_MAX, INT32_MAX));
}
