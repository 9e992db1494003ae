/* The blocks of an FFT or a sorting network are powers of two that are known only at a launch. No
 * processor divides vectors of integers, so a shift is some thirty times as fast. */
#include "ir/rebuild.h"
#include "ir/variants.h"

enum { DEEPEST_LOOK = 6 };

/* A grid's size could be anything, and a new size should compile nothing. */
static bool is_like_a_size(const Function *kernel, const Node *value, int depth) {
    bool found = value->op == OP_EXTENT;
    for (int axis = 0; axis < kernel->rank; axis++)
        found |= value->op != OP_CONSTANT && value == kernel->domain[axis];
    for (int i = 0; i < value->count && op_is(value->op, PURE) && depth < DEEPEST_LOOK; i++)
        found |= is_like_a_size(kernel, value->arguments[i], depth + 1);
    return found;
}

typedef struct Shifter {
    const Function *kernel;
    bool found;
    Node *requirement;
} Shifter;

static bool divides_by_parameter(const Function *kernel, const Node *node) {
    if ((node->op != OP_DIV && node->op != OP_MOD) || type_is_float(node->type) || node->invariant)
        return false;
    const Node *divisor = node->arguments[1];
    return divisor->invariant && divisor->op != OP_CONSTANT && !is_like_a_size(kernel, divisor, 0);
}

static void look(Node *node, void *context) {
    Shifter *state = context;
    state->found |= divides_by_parameter(state->kernel, node);
}

static Node *shift(void *context, Builder *builder, const Node *old, Node *model) {
    Shifter *state = context;
    if (!divides_by_parameter(state->kernel, old))
        return NULL;
    Node *dividend = model->arguments[0], *divisor = model->arguments[1];
    Node *mask = build_binary(builder, OP_SUB, divisor, build_number(builder, old->type, 1));
    require(builder, &state->requirement, build_is_power_of_two(builder, divisor));
    return old->op == OP_MOD
               ? build_binary(builder, OP_AND, dividend, mask)
               : build_binary(builder, OP_SHR, dividend, build_unary(builder, OP_POPCOUNT, mask));
}

Function *divide_by_shifting(Arena *arena, const Function *kernel) {
    Shifter state = {.kernel = kernel};
    block_visit(&kernel->body, look, &state);
    if (!state.found)
        return NULL;
    Function *copy = rebuild(arena, kernel, shift, &state);
    return with_requirement(arena, copy, state.requirement);
}
