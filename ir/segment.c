#include "ir/segment.h"

#include "ir/build_affine.h"

enum { MOST_FOLLOWED = 64 }; /* values in one expression */

static const Segment NO_SEGMENT = {0};

static Node *both(Builder *builder, Node *a, Node *b) {
    return build_binary(builder, OP_AND, a, b);
}

Segment segment_between(Builder *builder, Node *first, Node *last) {
    return (Segment){{first, last}, build_number(builder, LK_BOOL, 1)};
}

static Segment level(Builder *builder, Node *value) {
    value = value->type == LK_BOOL ? value : build_cast(builder, LK_I64, value);
    return segment_between(builder, value, value);
}

static Segment number(Builder *builder, int64_t value) {
    return level(builder, build_number(builder, LK_I64, value));
}

/* Applies an operation at both ends. The caller sees to what keeps the result linear. */
static Segment combine(Builder *builder, Op op, Segment a, Segment b) {
    if (!a.end[0] || !b.end[0])
        return NO_SEGMENT;
    return (Segment){{build_binary(builder, op, a.end[0], b.end[0]),
                      build_binary(builder, op, a.end[1], b.end[1])},
                     both(builder, a.is_linear, b.is_linear)};
}

static Segment provided(Builder *builder, Segment segment, Node *condition) {
    segment.is_linear = both(builder, segment.is_linear, condition);
    return segment;
}

static Node *holds_all_along(Builder *builder, Op op, Segment a, Segment b) {
    Segment test = combine(builder, op, a, b);
    return both(builder, test.is_linear, both(builder, test.end[0], test.end[1]));
}

/* Of something that only rises or only falls. */
static Segment if_constant(Builder *builder, Segment segment) {
    return provided(builder, segment, build_binary(builder, OP_EQ, segment.end[0], segment.end[1]));
}

static Segment compare(Builder *builder, Op op, Segment a, Segment b) {
    Segment result = if_constant(builder, combine(builder, op, a, b));
    if (op == OP_LT || op == OP_LE || a.end[0]->type == LK_BOOL)
        return result;
    return provided(builder, result, compare(builder, OP_LT, a, b).is_linear); /* no crossing */
}

static Segment extreme(Builder *builder, Op op, Segment a, Segment b) {
    return provided(builder, combine(builder, op, a, b),
                    build_binary(builder, OP_OR, holds_all_along(builder, OP_LE, a, b),
                                 holds_all_along(builder, OP_LE, b, a)));
}

static Segment absolute(Builder *builder, Segment a) {
    return extreme(builder, OP_MAX, a, combine(builder, OP_SUB, number(builder, 0), a));
}

static Segment modulo(Builder *builder, Segment a, Segment divisor) {
    return provided(builder, combine(builder, OP_MOD, a, divisor),
                    if_constant(builder, combine(builder, OP_DIV, a, divisor)).is_linear);
}

static Segment choose(Builder *builder, Segment condition, Segment a, Segment b) {
    Node *taken = condition.end[0];
    return (Segment){
        {build_select(builder, taken, a.end[0], b.end[0]),
         build_select(builder, taken, a.end[1], b.end[1])},
        both(builder, condition.is_linear, build_select(builder, taken, a.is_linear, b.is_linear))};
}

/* One side that settles an `and` or an `or` all along makes the other side's course irrelevant. */
static Segment connect(Builder *builder, Op op, Segment a, Segment b) {
    Segment result = combine(builder, op, a, b), sides[] = {a, b};
    for (int i = 0; i < 2; i++) {
        Node *settles =
            op == OP_OR ? sides[i].end[0] : build_unary(builder, OP_NOT, sides[i].end[0]);
        result.is_linear = build_binary(builder, OP_OR, result.is_linear,
                                        both(builder, sides[i].is_linear, settles));
    }
    return result;
}

static Segment if_within(Builder *builder, Segment segment, Segment low, Segment high) {
    return provided(builder, segment,
                    both(builder, holds_all_along(builder, OP_LE, low, segment),
                         holds_all_along(builder, OP_LE, segment, high)));
}

/* ---- Expressions ---- */

typedef struct Follower {
    Builder *builder;
    const Affine *base;
    Segment stretch;
    int count;
    struct {
        const Node *value;
        Segment segment;
    } known[MOST_FOLLOWED];
    int started;
} Follower;

static Segment follow(Follower *state, Node *value);

static Segment follow_operation(Follower *state, const Node *node) {
    Builder *builder = state->builder;
    Segment of[3] = {0};
    if (!op_is(node->op, PURE) || node->count == 0)
        return NO_SEGMENT;
    for (int i = 0; i < node->count; i++) {
        of[i] = follow(state, node->arguments[i]);
        if (!of[i].end[0])
            return NO_SEGMENT;
    }
    if (op_is(node->op, COMPARES))
        return compare(builder, node->op, of[0], of[1]);
    if (node->op == OP_SELECT)
        return choose(builder, of[0], of[1], of[2]);
    if (node->type == LK_BOOL && node->op == OP_NOT)
        return combine(builder, OP_XOR, of[0], level(builder, build_number(builder, LK_BOOL, 1)));
    if (node->type == LK_BOOL)
        return node->op == OP_AND || node->op == OP_OR ? connect(builder, node->op, of[0], of[1])
                                                       : NO_SEGMENT;
    if (node->op == OP_MIN || node->op == OP_MAX)
        return extreme(builder, node->op, of[0], of[1]);
    if (node->op == OP_ABS)
        return absolute(builder, of[0]);
    Node *divisor = build_modulus(builder, node);
    if (!divisor)
        return NO_SEGMENT;
    return provided(builder, modulo(builder, of[0], level(builder, divisor)),
                    node->op == OP_AND
                        ? build_is_power_of_two(builder, divisor)
                        : build_binary(builder, OP_LT, build_number(builder, LK_I32, 0), divisor));
}

static Segment scaled(Builder *builder, Segment segment, int64_t factor) {
    return combine(builder, OP_MUL, segment, number(builder, factor));
}

static Segment follow_sum(Follower *state, Node *value) {
    Builder *builder = state->builder;
    Affine form = affine_of(value), rest = form;
    int64_t factor = affine_take_index(&rest, affine_axis(state->base));
    if (!affine_add(&form, -factor, state->base))
        return NO_SEGMENT;
    Segment sum = combine(builder, OP_ADD, scaled(builder, state->stretch, factor),
                          number(builder, form.constant));
    for (int i = 0; i < form.count; i++) {
        Node *term = form.terms[i].value;
        Segment part = term == value ? follow_operation(state, term) : follow(state, term);
        sum = combine(builder, OP_ADD, sum, scaled(builder, part, form.terms[i].factor));
    }
    return sum.end[0]
               ? if_within(builder, sum, number(builder, INT32_MIN), number(builder, INT32_MAX))
               : sum;
}

static Segment follow(Follower *state, Node *value) {
    if (value->type != LK_I32 && value->type != LK_BOOL)
        return NO_SEGMENT;
    if (value->invariant)
        return level(state->builder, value);
    for (int i = 0; i < state->count; i++)
        if (state->known[i].value == value)
            return state->known[i].segment;
    if (++state->started > MOST_FOLLOWED)
        return NO_SEGMENT;
    Segment segment =
        value->type == LK_BOOL ? follow_operation(state, value) : follow_sum(state, value);
    state->known[state->count].value = value;
    return state->known[state->count++].segment = segment;
}

Segment segment_of(Builder *builder, Node *value, const Affine *base, Segment stretch) {
    return follow(&(Follower){builder, base, .stretch = stretch}, value);
}

Segment segment_moved(Builder *builder, Boundary boundary, Segment index, Node *extent) {
    Segment zero = number(builder, 0), size = level(builder, extent);
    Segment last = combine(builder, OP_SUB, size, number(builder, 1));
    if (boundary == BOUNDARY_WRAP) {
        index = modulo(builder, index, size);
    } else if (boundary == BOUNDARY_CLAMP) {
        index = extreme(builder, OP_MIN, extreme(builder, OP_MAX, index, zero), last);
    } else if (boundary == BOUNDARY_MIRROR) {
        index = absolute(builder, index);
        index = extreme(builder, OP_MIN, index,
                        combine(builder, OP_SUB, scaled(builder, last, 2), index));
    } else if (boundary == BOUNDARY_SYMMETRIC) {
        index =
            extreme(builder, OP_MAX, index, combine(builder, OP_SUB, number(builder, -1), index));
        index = extreme(builder, OP_MIN, index,
                        combine(builder, OP_SUB, combine(builder, OP_ADD, last, size), index));
    }
    return if_within(builder, index, zero, last);
}

Node *segments_agree(Builder *builder, Segment a, Segment b) {
    return holds_all_along(builder, OP_EQ, a, b);
}
