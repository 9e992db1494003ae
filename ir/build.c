#include "ir/build.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "ir/evaluate.h"
#include "ir/range.h"

/* ---- Reusing values ---- */

static bool is_reusable(const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_EXTENT)
        return node->array->kind == ARRAY_PARAMETER || node->array->kind == ARRAY_TABLE;
    return op_is(node->op, PURE);
}

static uint64_t hash_of(const Node *node) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (uint64_t)node->op << 8 | (uint64_t)node->type;
    hash = (hash * odd + (uint64_t)node->constant.whole) * odd + (uint64_t)node->number;
    hash = hash * odd + (uint64_t)(node->array ? node->array->id : 0);
    for (int i = 0; i < node->count; i++)
        hash =
            (hash ^ hash >> 29) * odd + (uint64_t)(node->arguments[i] ? node->arguments[i]->id : 0);
    return (hash ^ hash >> 32) * odd >> 32;
}

static bool is_same_value(const Node *a, const Node *b) {
    if (a->op != b->op || a->type != b->type || a->constant.whole != b->constant.whole ||
        a->number != b->number || a->array != b->array || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->arguments[i] != b->arguments[i])
            return false;
    return memcmp(a->boundary, b->boundary, sizeof a->boundary) == 0;
}

static Node **known_entry(const Builder *builder, const Node *node) {
    uint64_t mask = (uint64_t)builder->known_capacity - 1;
    uint64_t at = hash_of(node) & mask;
    while (builder->known[at] && !is_same_value(builder->known[at], node))
        at = (at + 1) & mask;
    return &builder->known[at];
}

static void remember(Builder *builder, Node *node) {
    if (2 * ++builder->known_count > builder->known_capacity) {
        Node **old = builder->known;
        int old_capacity = builder->known_capacity;
        builder->known_capacity *= 4;
        builder->known = NEW_ARRAY(builder->arena, Node *, builder->known_capacity);
        for (int i = 0; i < old_capacity; i++)
            if (old[i])
                *known_entry(builder, old[i]) = old[i];
    }
    *known_entry(builder, node) = node;
}

/* ---- Functions and arrays ---- */

Builder builder_resume(Arena *arena, Function *function) {
    function->setup.open = function->body.open = true;
    Builder builder = {arena, function, &function->body, function->place, .known_capacity = 64};
    builder.known = NEW_ARRAY(arena, Node *, builder.known_capacity);
    FOR_EACH_NODE (node, function->setup) {
        node->home = &function->setup;
        if (is_reusable(node))
            remember(&builder, node);
    }
    return builder;
}

Builder builder_new(Arena *arena, const char *name, Place place, bool is_kernel, lk_math math) {
    Function *function = NEW(arena, Function);
    *function = (Function){.name = name, .place = place, .is_kernel = is_kernel, .math = math};
    return builder_resume(arena, function);
}

Array *build_array(Builder *builder, ArrayKind kind, const char *name, Type type, int rank) {
    Function *function = builder->function;
    Array *array = NEW(builder->arena, Array);
    *array = (Array){kind, function->arrays.count, -1, name, builder->place, type, .rank = rank};
    if (kind <= ARRAY_COLLECTOR)
        array->slot = function->slot_count++;
    PUSH(builder->arena, function->arrays, array);
    return array;
}

Array *build_table(Builder *builder, const char *name, Type type, int rank, const int64_t *shape,
                   const void *data) {
    Array *table = build_array(builder, ARRAY_TABLE, name, type, rank);
    table->data = data;
    for (int axis = 0; axis < rank; axis++)
        table->extent[axis] = build_number(builder, LK_I32, shape[axis]);
    return table;
}

Port *build_parameter(Builder *builder, const char *name, Type type, int rank) {
    Function *function = builder->function;
    Port port = {.name = name, .declared = type_name(type), .type = type, .rank = rank};
    if (rank)
        port.array = build_array(builder, ARRAY_PARAMETER, name, type, rank);
    ++*(rank ? &function->input_count : &function->scalar_count);
    PUSH(builder->arena, function->parameters, port);
    return &function->parameters.items[function->parameters.count - 1];
}

/* ---- Identities. Each keeps every bit of every result, in both math modes, so that a kernel can
 * be rebuilt any number of times ---- */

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

/* A table of directions has many factors of 1 and -1. */
static Node *fold_unit_factor(Builder *builder, Node *const *arguments) {
    for (int side = 0; side < 2; side++) {
        const Node *factor = arguments[side];
        double value = is_constant(factor) ? scalar_to_double(factor->type, factor->constant) : 0;
        if (fabs(value) == 1)
            return build_binary(builder, value > 0 ? OP_ADD : OP_SUB, arguments[2],
                                arguments[!side]);
    }
    return NULL;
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

/* Returns a simpler node to use instead of `model`. Or returns null, having put the model into its
 * canonical form, for which it may reorder the model's arguments. */
static Node *fold(Builder *builder, Node *model) {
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
    case OP_FMA: return fold_unit_factor(builder, model->arguments);
    case OP_BITCAST:
    case OP_CAST: return a->type == model->type ? a : NULL;
    case OP_NOT:
    case OP_NEG: return a->op == model->op ? a->arguments[0] : NULL;
    default: return model->count == 2 ? fold_binary(builder, model) : NULL;
    }
}

/* ---- Nodes ---- */

static bool is_invariant(const Builder *builder, const Node *node) {
    if (node->op == OP_EXTENT && node->array->kind == ARRAY_PARAMETER)
        return true;
    if (!op_is(node->op, PURE))
        return builder->block == &builder->function->setup && op_is(node->op, VALUE);
    for (int i = 0; i < node->count; i++)
        if (!node->arguments[i]->invariant)
            return false;
    return node->op != OP_INDEX;
}

static Node *create(Builder *builder, const Node *model) {
    Function *function = builder->function;
    if (function->node_count == MAX_NODES)
        error_throw(builder->arena->error, LK_ERROR_COMPILE, function->place,
                    "'%s' is too large: it has more than %d operations", function->name, MAX_NODES);
    Node *node = arena_copy(builder->arena, model, sizeof *model);
    node->arguments = (Node **)arena_copy(builder->arena, (const void *)model->arguments,
                                          sizeof(Node *) * (size_t)model->count);
    node->id = function->node_count++;
    node->place = builder->place;
    node->body = node->otherwise = (Block){0};
    node->home = builder->block;
    node->invariant = false;
    return node;
}

/* A checkpoint holds a named value, but not what that was made of, so no fold may look inside. */
static bool may_fold(const Builder *builder, const Node *model) {
    for (int i = 0; i < model->count; i++)
        if (model->arguments[i] && !model->arguments[i]->invariant &&
            (builder->keeps_form || model->arguments[i]->is_named))
            return false;
    return true;
}

Node *build(Builder *builder, Node model) {
    Node *simpler = may_fold(builder, &model) ? fold(builder, &model) : NULL;
    if (simpler)
        return simpler;
    bool reusable = is_reusable(&model);
    Node *older = reusable ? *known_entry(builder, &model) : NULL;
    if (older && older->home->open)
        return older;

    Node *node = create(builder, &model);
    node->invariant = is_invariant(builder, node);
    if (node->invariant)
        node->home = &builder->function->setup;
    block_append(node->home, node);
    if (reusable)
        remember(builder, node);
    return node;
}

Node *build_constant(Builder *builder, Type type, Scalar value) {
    return build(builder, (Node){OP_CONSTANT, type, .constant = value});
}

Node *build_number(Builder *builder, Type type, int64_t value) {
    return build_constant(builder, type, scalar_cast(type, LK_I64, (Scalar){value}));
}

Node *build_index(Builder *builder, int axis) {
    return build(builder, (Node){OP_INDEX, LK_I32, .number = axis});
}

Node *build_extent(Builder *builder, Array *array, int axis) {
    if (array->extent[axis])
        return array->extent[axis];
    return build(builder, (Node){OP_EXTENT, LK_I32, .number = axis, .array = array});
}

Node *build_unary(Builder *builder, Op op, Node *a) {
    return build(builder, (Node){op, a->type, ARGUMENTS(a)});
}

Node *build_binary(Builder *builder, Op op, Node *a, Node *b) {
    return build(builder, (Node){op, op_is(op, COMPARES) ? LK_BOOL : a->type, ARGUMENTS(a, b)});
}

Node *build_select(Builder *builder, Node *condition, Node *a, Node *b) {
    return build(builder, (Node){OP_SELECT, a->type, ARGUMENTS(condition, a, b)});
}

Node *build_bitcast(Builder *builder, Type type, Node *a) {
    return build(builder, (Node){OP_BITCAST, type, ARGUMENTS(a)});
}

Node *build_with(Builder *builder, Op op, Node *a, int64_t b) {
    return build_binary(builder, op, a, build_number(builder, a->type, b));
}

/* Towards zero, with the last bit set if anything was lost. A second rounding, to far fewer bits,
 * then comes out as a single one would. */
static Node *round_to_odd_f32(Builder *builder, Node *a) {
    Node *nearest = build_cast(builder, LK_F32, a), *back = build_cast(builder, LK_F64, nearest);
    Node *went_up = build_binary(builder, OP_LT, build_unary(builder, OP_ABS, a),
                                 build_unary(builder, OP_ABS, back));
    Node *bits = build_binary(builder, OP_SUB, build_bitcast(builder, LK_U32, nearest),
                              build_cast(builder, LK_U32, went_up));
    Node *lost = build_cast(builder, LK_U32, build_binary(builder, OP_NE, a, back));
    return build_bitcast(builder, LK_F32, build_binary(builder, OP_OR, bits, lost));
}

Node *build_cast(Builder *builder, Type type, Node *a) {
    if (type == LK_F16 && a->type == LK_F16)
        return a;
    if (a->type == LK_F16) {
        a = build(builder, (Node){OP_FROM_HALF, LK_F32, ARGUMENTS(a)});
        return type == LK_F32 ? a : build_cast(builder, type, a);
    }
    if (type != LK_F16)
        return build(builder, (Node){OP_CAST, type, ARGUMENTS(a)});
    a = a->type == LK_F64   ? round_to_odd_f32(builder, a)
        : a->type == LK_F32 ? a
                            : build_cast(builder, LK_F32, a);
    return build(builder, (Node){OP_TO_HALF, LK_F16, ARGUMENTS(a)});
}

Node *build_is_power_of_two(Builder *builder, Node *a) {
    return build_binary(builder, OP_AND,
                        build_binary(builder, OP_LT, build_number(builder, a->type, 0), a),
                        build_with(builder, OP_EQ, build_unary(builder, OP_POPCOUNT, a), 1));
}

/* Folds one word into the hash, with the multipliers and shifts of MurmurHash3's finaliser. */
static Node *absorb(Builder *builder, Node *hash, Node *word) {
    hash = build_with(builder, OP_ADD, build_binary(builder, OP_XOR, hash, word), 0x9E3779B9);
    hash = build_binary(builder, OP_XOR, hash, build_with(builder, OP_SHR, hash, 16));
    hash = build_with(builder, OP_MUL, hash, 0x85EBCA6B);
    hash = build_binary(builder, OP_XOR, hash, build_with(builder, OP_SHR, hash, 13));
    hash = build_with(builder, OP_MUL, hash, 0xC2B2AE35);
    return build_binary(builder, OP_XOR, hash, build_with(builder, OP_SHR, hash, 16));
}

/* Programs rely on these values: they may never change. */
Node *build_random(Builder *builder, Node *const *keys, int count) {
    Node *hash = build_number(builder, LK_U32, count);
    for (int i = 0; i < count; i++) {
        Node *word = build_cast(builder, LK_U32, keys[i]);
        if (type_size(keys[i]->type) == 8) {
            /* What an i32 could not hold is mixed in, so a small key hashes alike in any type. */
            Node *narrow = build_cast(builder, keys[i]->type, build_cast(builder, LK_I32, keys[i]));
            Node *rest = build_binary(builder, OP_SUB, keys[i], narrow);
            rest = build_cast(builder, LK_U32, build_with(builder, OP_SHR, rest, 32));
            word =
                build_binary(builder, OP_XOR, word, build_with(builder, OP_MUL, rest, 0x9E3779B9));
        }
        hash = absorb(builder, hash, word);
    }
    Node *top = build_cast(builder, LK_I32, build_with(builder, OP_SHR, hash, 8));
    return build_binary(builder, OP_MUL, build_cast(builder, LK_F32, top),
                        build_constant(builder, LK_F32, scalar_f32(0x1p-24F)));
}

Node *build_variable(Builder *builder, const char *name, Type type, Node *initial) {
    return build(builder, (Node){OP_VARIABLE, type, .count = initial != NULL, .arguments = &initial,
                                 .text = name});
}

Node *build_get(Builder *builder, Node *variable) {
    return build(builder, (Node){OP_GET, variable->type, .target = variable});
}

void build_set(Builder *builder, Node *variable, Node *value) {
    variable->is_assigned = true;
    build(builder, (Node){OP_SET, value->type, ARGUMENTS(value), .target = variable});
}

Node *build_load(Builder *builder, Array *array, Node *const *indices) {
    Node *arguments[2 * MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        arguments[axis] = indices[axis];
    return build(builder, (Node){OP_LOAD, array->type, .count = 2 * array->rank,
                                 .arguments = arguments, .array = array});
}

void build_exit(Builder *builder, Node *target) {
    build(builder, (Node){OP_EXIT, .target = target});
}

static void enter(Builder *builder, Block *block) {
    block->open = true;
    builder->block = block;
}

Node *build_begin(Builder *builder, Node model) {
    Node *nest = create(builder, &model);
    enter(builder, &nest->body);
    return nest;
}

void build_otherwise(Builder *builder, Node *branch) {
    builder->block->open = false;
    enter(builder, &branch->otherwise);
}

void build_end(Builder *builder, Node *nest) {
    builder->block->open = false;
    builder->block = nest->home;
    block_append(nest->home, nest);
}
