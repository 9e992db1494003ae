/* Code from a language with no integers holds its indices in floats. Such arithmetic is exact while
 * every value is whole and small, and then the same in i32 gives the same index.
 *
 * Each float that an index rests on gets an i32 twin, and a bound on its size over the whole
 * domain. The requirement is that the invariants among them are whole, and that the bounds are
 * small. Only casts and comparisons move to the twins, since neither can tell 0 from -0. */
#include <math.h>

#include "ir/rebuild.h"
#include "ir/variants.h"

/* Up to here a quotient is never rounded onto a whole number, and a sum of two fits an i32. */
static const double LARGEST_IN_F32 = (1 << 24) - 1, LARGEST_IN_F64 = (1 << 30) - 1;

enum { DEEPEST_GUARD = 4, DEEPEST_INDEX = 256 };

/* Of a node of the old kernel. */
typedef struct Fact {
    int depth;    /* if it can be whole and bounded, the longest chain that ends here; else 0 */
    bool wanted;  /* its twin and its size are */
    bool feeds;   /* an index depends on it */
    bool moves;   /* a cast or comparison that takes twins instead */
    Node *twin;   /* an i32 is its own */
    Node *size;   /* an invariant f64 */
    Node *itself; /* in the new kernel */
} Fact;

typedef struct Finder {
    Builder *builder;
    Fact *facts;
    bool found;
    Node *requirement;
} Finder;

/* ---- What can be whole ---- */

static bool is_small_whole(const Node *constant) {
    double value = scalar_to_double(constant->type, constant->constant);
    return value == floor(value) && fabs(value) <= LARGEST_IN_F32;
}

/* Its value is looked at as the launch starts. Sums are kept apart, for the analyses to see. */
static bool is_leaf(const Node *node) {
    bool looks_through = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG ||
                         (node->op == OP_CAST && node->arguments[0]->type == LK_I32);
    return node->invariant && !(type_is_float(node->type) && looks_through);
}

/* Whether a factor is likely to be one over a power of two. Nobody rounds a whole product. */
static bool is_reciprocal(const Node *factor, const Node *rounding) {
    int exponent = 0;
    if (factor->op != OP_CONSTANT)
        return factor->invariant && (rounding->op != OP_CAST || factor->op == OP_DIV);
    return frexp(scalar_to_double(factor->type, factor->constant), &exponent) == 0.5 &&
           exponent <= 0 && exponent > -23;
}

/* If a node rounds a quotient by an invariant, the position of the dividend in it; else -1. */
static int find_dividend(const Node *node) {
    bool rounds = node->op == OP_FLOOR || node->op == OP_TRUNC ||
                  (node->op == OP_CAST && node->type == LK_I32);
    const Node *quotient = rounds ? node->arguments[0] : NULL;
    if (!quotient || !type_is_float(quotient->type))
        return -1;
    if (quotient->op == OP_DIV)
        return quotient->arguments[1]->invariant ? 0 : -1;
    for (int side = 0; side < 2 && quotient->op == OP_MUL; side++)
        if (is_reciprocal(quotient->arguments[!side], node))
            return side;
    return -1;
}

/* The values that a node's twin and size are made from. Returns their count, or -1 if it has none.
 */
static int find_operands(const Node *node, Node *const **operands) {
    *operands = node->arguments;
    if (node->type != LK_I32 && !type_is_float(node->type))
        return -1;
    if (node->op == OP_CONSTANT)
        return node->type == LK_I32 || is_small_whole(node) ? 0 : -1;
    if (is_leaf(node))
        return op_is(node->op, PURE) || node->op == OP_EXTENT ? 0 : -1;
    int dividend = find_dividend(node);
    if (dividend >= 0) {
        *operands = node->arguments[0]->arguments + dividend;
        return node->arguments[0]->op == OP_DIV ? 2 : 1;
    }
    switch (node->op) {
    case OP_SELECT: ++*operands; return 2;
    case OP_FOR: return 2;
    case OP_DIV:
    case OP_MOD:
    case OP_SHR: return node->type == LK_I32 ? 2 : -1;
    case OP_AND:
        ++*operands;
        return (*operands)[0]->op == OP_CONSTANT && (*operands)[0]->constant.whole >= 0 ? 1 : -1;
    case OP_FMOD: return node->arguments[1]->invariant ? 2 : -1;
    case OP_INDEX:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_FMA:
    case OP_NEG:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_CAST:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_TRUNC: return node->count;
    default: return -1;
    }
}

static void find_depth(Node *node, void *context) {
    Fact *facts = ((Finder *)context)->facts;
    Node *const *operands = NULL;
    int count = op_is(node->op, VALUE) ? find_operands(node, &operands) : -1, depth = 0;
    for (int i = 0; i < count; i++) {
        int own = facts[operands[i]->id].depth;
        if (own == 0 || own == DEEPEST_INDEX)
            return;
        depth = own > depth ? own : depth;
    }
    facts[node->id].depth = count < 0 ? 0 : depth + 1;
}

/* ---- What is worth it ---- */

static void want(Finder *state, const Node *node) {
    Node *const *operands = NULL;
    if (state->facts[node->id].wanted)
        return;
    state->facts[node->id].wanted = true;
    for (int i = find_operands(node, &operands) - 1; i >= 0; i--)
        want(state, operands[i]);
}

static bool compares_floats(const Finder *state, const Node *node) {
    return op_is(node->op, COMPARES) && !node->invariant &&
           type_is_float(node->arguments[0]->type) && state->facts[node->arguments[0]->id].depth &&
           state->facts[node->arguments[1]->id].depth;
}

static void move_comparison(Finder *state, const Node *node) {
    state->facts[node->id].moves = true;
    want(state, node->arguments[0]);
    want(state, node->arguments[1]);
}

static void follow_index(Finder *state, const Node *node, int depth) {
    Fact *fact = &state->facts[node->id];
    if (fact->feeds || node->invariant || !op_is(node->op, PURE) || depth == DEEPEST_INDEX)
        return;
    fact->feeds = true;
    if (node->op == OP_CAST && node->type == LK_I32 && type_is_float(node->arguments[0]->type)) {
        if (!fact->depth)
            return;
        state->found = fact->moves = true;
        want(state, node);
    } else if (compares_floats(state, node)) {
        state->found = true;
        move_comparison(state, node);
    }
    for (int i = 0; i < node->count; i++)
        follow_index(state, node->arguments[i], depth + 1);
}

static void follow_indices(Node *node, void *context) {
    for (int axis = 0; op_is(node->op, ACCESSES) && axis < node_index_count(node); axis++)
        follow_index(context, node->arguments[axis], 0);
}

/* Whether wanting a value adds next to nothing to the requirement. */
static bool is_at_hand(const Finder *state, const Node *node, int depth) {
    if (state->facts[node->id].wanted || node->op == OP_CONSTANT)
        return true;
    if (node->op == OP_CAST)
        return node->arguments[0]->op == OP_INDEX ||
               (node->invariant && node->arguments[0]->type == LK_I32);
    return (node->op == OP_ADD || node->op == OP_SUB) && depth < DEEPEST_GUARD &&
           is_at_hand(state, node->arguments[0], depth + 1) &&
           is_at_hand(state, node->arguments[1], depth + 1);
}

/* Edge tests in the same floats move too, so that an interior can decide them. */
static void find_guard(Node *node, void *context) {
    if (compares_floats(context, node) && is_at_hand(context, node->arguments[0], 0) &&
        is_at_hand(context, node->arguments[1], 0))
        move_comparison(context, node);
}

/* ---- Twins ---- */

static Node *twin_of(const Finder *state, const Node *old) {
    return state->facts[old->id].twin;
}

static Node *whole(const Finder *state, int64_t value) {
    return build_number(state->builder, LK_I32, value);
}

static Node *checked_leaf(Finder *state, Node *value) {
    Builder *builder = state->builder;
    Node *twin = build_cast(builder, LK_I32, value);
    require(builder, &state->requirement,
            build_binary(builder, OP_EQ, build_cast(builder, value->type, twin), value));
    return twin;
}

/* OP_DIV or OP_MOD, where the quotient may be rounded towards zero instead of down. */
static Node *divide(Finder *state, Op op, Node *a, Node *b, bool truncates) {
    Builder *builder = state->builder;
    require(builder, &state->requirement, build_binary(builder, OP_LT, whole(state, 0), b));
    Node *floored = build_binary(builder, op, a, b);
    if (!truncates)
        return floored;
    Node *mirrored = build_binary(builder, op, build_unary(builder, OP_NEG, a), b);
    return build_select(builder, build_binary(builder, OP_LT, a, whole(state, 0)),
                        build_unary(builder, OP_NEG, mirrored), floored);
}

static Node *twin_of_quotient(Finder *state, const Node *old, int dividend) {
    Builder *builder = state->builder;
    const Node *quotient = old->arguments[0], *other = quotient->arguments[!dividend];
    Node *divisor = twin_of(state, other);
    if (quotient->op == OP_MUL) {
        Node *factor = state->facts[other->id].itself;
        Node *one = build_number(builder, factor->type, 1);
        Node *reciprocal = build_binary(builder, OP_DIV, one, factor);
        divisor = checked_leaf(state, reciprocal);
        require(builder, &state->requirement, build_is_power_of_two(builder, divisor));
        require(
            builder, &state->requirement,
            build_binary(builder, OP_EQ, build_binary(builder, OP_DIV, one, reciprocal), factor));
    }
    return divide(state, OP_DIV, twin_of(state, quotient->arguments[dividend]), divisor,
                  old->op != OP_FLOOR);
}

static Node *make_twin(Finder *state, const Node *old, Node *itself, Node *condition) {
    Builder *builder = state->builder;
    if (old->type == LK_I32 && !state->facts[old->id].moves)
        return itself;
    if (is_leaf(old))
        return checked_leaf(state, itself);
    if (find_dividend(old) >= 0)
        return twin_of_quotient(state, old, find_dividend(old));
    Node *a = twin_of(state, old->arguments[0]),
         *b = twin_of(state, old->arguments[old->count > 1]);
    switch (old->op) {
    case OP_SELECT: return build_select(builder, condition, b, twin_of(state, old->arguments[2]));
    case OP_FMOD: return divide(state, OP_MOD, a, b, true);
    case OP_FMA:
        return build_binary(builder, OP_ADD, build_binary(builder, OP_MUL, a, b),
                            twin_of(state, old->arguments[2]));
    case OP_NEG:
    case OP_ABS: return build_unary(builder, old->op, a);
    default: return old->count == 1 ? a : build_binary(builder, old->op, a, b);
    }
}

/* ---- Sizes ---- */

static Node *size_of(Finder *state, const Node *old) {
    Builder *builder = state->builder;
    Fact *fact = &state->facts[old->id];
    if (fact->size)
        return fact->size;
    if (old->op == OP_INDEX)
        return build_binary(builder, OP_SUB,
                            build_cast(builder, LK_F64, builder->function->domain[old->number]),
                            build_number(builder, LK_F64, 1));
    Node *const *operands = NULL;
    int count = find_operands(old, &operands);
    if (count <= 0)
        return fact->size = build_unary(builder, OP_ABS, build_cast(builder, LK_F64, fact->itself));
    Node *a = size_of(state, operands[0]), *b = size_of(state, operands[count > 1]);
    switch (old->op) {
    case OP_ADD:
    case OP_SUB: return fact->size = build_binary(builder, OP_ADD, a, b);
    case OP_MUL: return fact->size = build_binary(builder, OP_MUL, a, b);
    case OP_FMA:
        return fact->size = build_binary(builder, OP_ADD, build_binary(builder, OP_MUL, a, b),
                                         size_of(state, operands[2]));
    case OP_MOD:
    case OP_FMOD: return fact->size = b;
    case OP_SELECT:
    case OP_FOR:
    case OP_MIN:
    case OP_MAX: return fact->size = build_binary(builder, OP_MAX, a, b);
    default: return fact->size = a;
    }
}

static void require_small(Finder *state, const Node *old) {
    Builder *builder = state->builder;
    Scalar largest = {.f64 = old->type == LK_F32 ? LARGEST_IN_F32 : LARGEST_IN_F64};
    require(builder, &state->requirement,
            build_binary(builder, OP_LE, size_of(state, old),
                         build_constant(builder, LK_F64, largest)));
}

static Node *add_twin(void *context, Builder *builder, const Node *old, Node *model) {
    Finder *state = context;
    Fact *fact = &state->facts[old->id];
    state->builder = builder;
    for (int i = 0; i < old->count; i++) { /* a loop's counter is seen nowhere else */
        Fact *argument = old->arguments[i] ? &state->facts[old->arguments[i]->id] : NULL;
        if (argument)
            argument->itself = model->arguments[i];
        if (argument && old->arguments[i]->type == LK_I32)
            argument->twin = model->arguments[i];
    }
    if (fact->moves && op_is(old->op, COMPARES))
        return build_binary(builder, old->op, twin_of(state, old->arguments[0]),
                            twin_of(state, old->arguments[1]));
    if (!fact->wanted)
        return NULL;
    Node *condition = old->count ? model->arguments[0] : NULL;
    fact->itself = build(builder, *model);
    fact->twin = make_twin(state, old, fact->itself, condition);
    if (type_is_float(old->type))
        require_small(state, old);
    return fact->moves ? fact->twin : fact->itself;
}

Function *make_floats_whole(Arena *arena, const Function *kernel) {
    Finder state = {.facts = NEW_ARRAY(arena, Fact, kernel->node_count)};
    function_visit(kernel, find_depth, &state);
    block_visit(&kernel->body, follow_indices, &state);
    if (!state.found)
        return NULL;
    block_visit(&kernel->body, find_guard, &state);
    Function *copy = rebuild(arena, kernel, add_twin, &state);
    return with_requirement(arena, copy, state.requirement);
}
