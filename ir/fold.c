#include "ir/fold.h"

#include <math.h>
#include <stdlib.h>

#include "ir/range.h"

enum { NEAR_OFFSET = 1 << 16 };

static bool is_constant(const Node *node) {
    return node->op == OP_CONSTANT;
}

static bool is_all_ones(const Node *node) {
    return node_is_whole(node, scalar_wrap(node->type, UINT64_MAX).whole);
}

static Node *fold_constants(Builder *builder, const Node *model) {
    Scalar values[3] = {0};
    for (int i = 0; i < model->count; i++) {
        if (!is_constant(model->arguments[i]))
            return NULL;
        values[i] = model->arguments[i]->constant;
    }
    lk_math math = builder->function->math;
    Type operand = model->arguments[model->count - 1]->type;
    FloatMode mode = float_mode_enter(math);
    Scalar value = op_evaluate(model->op, model->type, operand, values, math);
    float_mode_restore(mode);
    return build_constant(builder, model->type, value);
}

static Node *fold_whole_by_constant(Builder *builder, Op op, Node *a, Node *b) {
    int64_t value = b->constant.whole;
    bool power_of_two = value > 0 && (value & (value - 1)) == 0;
    switch (op) {
    case OP_ADD:
        if (a->op == OP_ADD && is_constant(a->arguments[1]))
            return build_binary(builder, OP_ADD, a->arguments[0],
                                build_binary(builder, OP_ADD, a->arguments[1], b));
        return value == 0 ? a : NULL;
    case OP_SUB: return build_binary(builder, OP_ADD, a, build_unary(builder, OP_NEG, b));
    case OP_MUL: return value == 0 ? b : value == 1 ? a : NULL;
    case OP_DIV:
        if (!power_of_two)
            return value == 0 ? b : NULL;
        return build_binary(builder, OP_SHR, a,
                            build_number(builder, a->type, __builtin_ctzll((uint64_t)value)));
    case OP_MOD:
        if (!power_of_two)
            return value == 0 ? b : NULL;
        return build_binary(builder, OP_AND, a, build_number(builder, a->type, value - 1));
    case OP_AND: return value == 0 ? b : is_all_ones(b) ? a : NULL;
    case OP_OR: return value == 0 ? a : is_all_ones(b) ? b : NULL;
    case OP_XOR:
    case OP_SHL:
    case OP_SHR: return value == 0 ? a : NULL;
    default: return NULL;
    }
}

static Node *fold_whole_by_itself(Builder *builder, const Node *model) {
    switch (model->op) {
    case OP_AND:
    case OP_OR:
    case OP_MIN:
    case OP_MAX: return model->arguments[0];
    case OP_EQ:
    case OP_LE: return build_number(builder, LK_BOOL, 1);
    case OP_SUB:
    case OP_XOR:
    case OP_NE:
    case OP_LT: return build_number(builder, model->type, 0);
    default: return NULL;
    }
}

/* Dividing by a power of two is multiplying by its reciprocal, if both are normal numbers. */
static Node *fold_float_division(Builder *builder, Node *a, Node *b) {
    int exponent = 0;
    double divisor = scalar_to_double(b->type, b->constant);
    if (fabs(frexp(divisor, &exponent)) != 0.5 || exponent < -100 || exponent > 100)
        return NULL;
    return build_binary(builder, OP_MUL, a,
                        build_binary(builder, OP_DIV, build_number(builder, b->type, 1), b));
}

static Node *fold_binary(Builder *builder, Node *model) {
    Node *a = model->arguments[0], *b = model->arguments[1];
    bool whole = !type_is_float(a->type);
    bool extreme = model->op == OP_MIN || model->op == OP_MAX;
    if ((op_is(model->op, COMMUTES) || (whole && extreme)) && is_constant(a)) {
        model->arguments[0] = b;
        model->arguments[1] = a;
        return fold_binary(builder, model);
    }
    if (!whole)
        return model->op == OP_DIV && is_constant(b) ? fold_float_division(builder, a, b) : NULL;
    if (a == b)
        return fold_whole_by_itself(builder, model);
    if (model->op == OP_MUL && (a->op == OP_NEG || b->op == OP_NEG)) /* so that sums can cancel */
        return build_unary(builder, OP_NEG,
                           a->op == OP_NEG ? build_binary(builder, OP_MUL, a->arguments[0], b)
                                           : build_binary(builder, OP_MUL, a, b->arguments[0]));
    return is_constant(b) ? fold_whole_by_constant(builder, model->op, a, b) : NULL;
}

static Node *fold_select(Builder *builder, Node *condition, Node *a, Node *b) {
    if (is_constant(condition))
        return condition->constant.whole ? a : b;
    if (a == b)
        return a;
    if (condition->op == OP_NOT)
        return build_select(builder, condition->arguments[0], b, a);
    if (a->op == OP_SELECT && a->arguments[0] == condition)
        return build_select(builder, condition, a->arguments[1], b);
    if (b->op == OP_SELECT && b->arguments[0] == condition)
        return build_select(builder, condition, a, b->arguments[2]);
    if (a->type == LK_BOOL && (node_is_whole(b, 0) || b == condition))
        return build_binary(builder, OP_AND, condition, a);
    if (a->type == LK_BOOL && (node_is_whole(a, 1) || a == condition))
        return build_binary(builder, OP_OR, condition, b);
    if (type_is_integer(a->type) && (condition->op == OP_LT || condition->op == OP_LE)) {
        if (condition->arguments[0] == a && condition->arguments[1] == b)
            return build_binary(builder, OP_MIN, a, b);
        if (condition->arguments[0] == b && condition->arguments[1] == a)
            return build_binary(builder, OP_MAX, a, b);
    }
    return NULL;
}

static bool is_surely_inside(const Builder *builder, const Node *index, const Node *extent) {
    if (!extent)
        return false;
    if (index->op == OP_INDEX)
        return builder->function->domain[index->number] == extent;
    return is_constant(index) && is_constant(extent) && index->constant.whole >= 0 &&
           index->constant.whole < extent->constant.whole;
}

/* C programmers write `(x + w - 1) % w` for `(x - 1) % w`. They are the same unless the first
 * overflows, on an axis of over 2^30 cells, and only the second is seen to be a stencil. */
static Node *without_turns(Builder *builder, Node *index, Node *extent) {
    Affine form = affine_of(index), size = affine_of(extent);
    int64_t turns = affine_turns(&form, &size);
    int axis = affine_axis(&form);
    Range range;
    if (llabs(turns) != 1 || axis < 0 || !affine_add(&form, -turns, &size) ||
        !range_of(builder->arena, &form, &range) || affine_take_index(&range.low, axis) != 1 ||
        affine_take_index(&range.high, axis) != 1 || range.low.count || range.high.count ||
        range.low.constant < -NEAR_OFFSET || range.high.constant > NEAR_OFFSET)
        return index;
    return build_binary(builder, turns > 0 ? OP_SUB : OP_ADD, index, extent);
}

static Node *fold_access(Builder *builder, Node *model) {
    const Array *array = model->array;
    int rank = node_index_count(model);
    bool in_table = array->kind == ARRAY_TABLE;
    int64_t element = 0;
    for (int axis = 0; axis < rank; axis++) {
        Node *index = model->arguments[axis], *extent = array->extent[axis];
        if (index->op == OP_MOD && index->arguments[1] == extent && model->op == OP_LOAD &&
            model->boundary[axis] != BOUNDARY_FILL && model->boundary[axis] != BOUNDARY_INSIDE) {
            index = model->arguments[axis] = index->arguments[0];
            model->boundary[axis] = BOUNDARY_WRAP;
        }
        if (model->op == OP_LOAD && model->boundary[axis] == BOUNDARY_WRAP && extent)
            index = model->arguments[axis] = without_turns(builder, index, extent);
        bool inside = is_surely_inside(builder, index, extent);
        if (inside)
            model->boundary[axis] = BOUNDARY_INSIDE;
        if (model->op == OP_LOAD && model->boundary[axis] != BOUNDARY_FILL)
            model->arguments[rank + axis] = NULL;
        in_table = in_table && inside && is_constant(index);
        if (in_table)
            element = element * extent->constant.whole + index->constant.whole;
    }
    if (!in_table)
        return NULL;
    const char *address = (const char *)array->data + element * type_size(array->type);
    return build_constant(builder, array->type, scalar_load(array->type, address));
}

Node *fold(Builder *builder, Node *model) {
    if (op_is(model->op, ACCESSES))
        return fold_access(builder, model);
    if (!op_is(model->op, PURE) || model->count == 0)
        return NULL;
    Node *constant = fold_constants(builder, model);
    if (constant)
        return constant;
    Node *a = model->arguments[0];
    switch (model->op) {
    case OP_SELECT: return fold_select(builder, a, model->arguments[1], model->arguments[2]);
    case OP_CAST: return a->type == model->type ? a : NULL;
    case OP_NOT:
    case OP_NEG: return a->op == model->op ? a->arguments[0] : NULL;
    default: return model->count == 2 ? fold_binary(builder, model) : NULL;
    }
}
