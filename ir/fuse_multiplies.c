#include <math.h>

#include "ir/build.h"
#include "ir/simplify.h"

typedef struct Fusion {
    Arena *arena;
    Function *kernel;
    bool *is_needed;      /* by id: something other than a fused operation uses the value */
    bool *is_product;     /* by id: the value, or what the variable holds, may be a product */
    bool *holds_products; /* by array id, for local arrays */
} Fusion;

static bool is_float_sum(const Node *node) {
    return (node->op == OP_ADD || node->op == OP_SUB) && type_is_float(node->type);
}

static void note_products(Node *node, void *context) {
    Fusion *fusion = context;
    bool *is_product = fusion->is_product, is_passed_one = false;
    for (int i = 0; i < node->count; i++)
        is_passed_one |= node->arguments[i] && is_product[node->arguments[i]->id];
    switch (node->op) {
    case OP_MUL: is_product[node->id] = true; break;
    case OP_NEG:
    case OP_SELECT:
    case OP_VARIABLE: is_product[node->id] = is_passed_one; break;
    case OP_SET: is_product[node->target->id] |= is_passed_one; break;
    case OP_GET: is_product[node->id] = is_product[node->target->id]; break;
    case OP_STORE:
        fusion->holds_products[node->array->id] |= is_product[node->arguments[node->count - 1]->id];
        break;
    case OP_LOAD: is_product[node->id] = fusion->holds_products[node->array->id]; break;
    default: break;
    }
}

/* Whether it is written with an odd number of minus signs, as `-a * b` is. */
static bool is_negated(const Node *term, int depth) {
    if (term->op == OP_NEG)
        return !is_negated(term->arguments[0], depth);
    return term->op == OP_MUL && depth < 2 &&
           is_negated(term->arguments[0], depth + 1) != is_negated(term->arguments[1], depth + 1);
}

static bool is_square(const Node *term) {
    return term->op == OP_MUL && term->arguments[0] == term->arguments[1];
}

/* Only an exact square rounds to a power of four, such as the 1 of `1 - x * x`. */
static bool may_be_rounded_square(const Node *term) {
    if (term->op != OP_CONSTANT)
        return false;
    int exponent = 0;
    double value = term->type == LK_F32 ? term->constant.f32 : term->constant.f64;
    return frexp(fabs(value), &exponent) != 0.5 || exponent % 2 == 0;
}

/* Fusing would round one product and not the other, so equal ones would not cancel. The square of a
 * constant has been folded by now, so a square less a constant counts too. */
static bool is_difference_of_products(const Fusion *fusion, const Node *sum) {
    const Node *a = sum->arguments[0], *b = sum->arguments[1];
    bool subtracts = (sum->op == OP_SUB) != (is_negated(a, 0) != is_negated(b, 0));
    return subtracts && ((fusion->is_product[a->id] && fusion->is_product[b->id]) ||
                         (is_square(a) && may_be_rounded_square(b)) ||
                         (is_square(b) && may_be_rounded_square(a)));
}

static bool may_fuse(const Fusion *fusion, const Node *node) {
    return is_float_sum(node) && !node->invariant && !is_difference_of_products(fusion, node);
}

static void note_uses(Node *node, void *context) {
    const Fusion *fusion = context;
    for (int i = 0; i < node->count && !may_fuse(fusion, node); i++)
        if (node->arguments[i])
            fusion->is_needed[node->arguments[i]->id] = true;
}

/* Fusing pays only if it makes the product itself unnecessary. */
static bool is_spare_product(const Fusion *fusion, const Node *term) {
    return term->op == OP_MUL && !fusion->is_needed[term->id] && !term->invariant;
}

static Node *append_negation(const Fusion *fusion, Block *block, Node *value, Place place) {
    Node *negation = NEW(fusion->arena, Node);
    *negation =
        (Node){OP_NEG,
               value->type,
               fusion->kernel->node_count++,
               .place = place,
               .count = 1,
               .arguments = (Node **)arena_copy(fusion->arena, (const void *)&value, sizeof value)};
    block_append(block, negation);
    return negation;
}

static void fuse(const Fusion *fusion, Block *block, Node *sum) {
    int side = is_spare_product(fusion, sum->arguments[1]);
    if (!is_spare_product(fusion, sum->arguments[side]))
        return;
    Node *const *factors = sum->arguments[side]->arguments;
    Node *arguments[] = {factors[0], factors[1], sum->arguments[!side]};
    if (sum->op == OP_SUB)
        arguments[2 - side] = append_negation(fusion, block, arguments[2 - side], sum->place);
    sum->op = OP_FMA;
    sum->count = 3;
    sum->arguments = (Node **)arena_copy(fusion->arena, (const void *)arguments, sizeof arguments);
}

static void fuse_in_block(const Fusion *fusion, Block *block) {
    Node *node = block->first;
    *block = (Block){0};
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        if (may_fuse(fusion, node))
            fuse(fusion, block, node);
        fuse_in_block(fusion, &node->body);
        fuse_in_block(fusion, &node->otherwise);
        block_append(block, node);
    }
}

void fuse_multiplies(Arena *arena, Function *kernel) {
    Fusion fusion = {arena, kernel, NEW_ARRAY(arena, bool, kernel->node_count),
                     NEW_ARRAY(arena, bool, kernel->node_count),
                     NEW_ARRAY(arena, bool, kernel->arrays.count)};
    function_visit(kernel, note_products, &fusion);
    function_visit(kernel, note_uses, &fusion);
    fuse_in_block(&fusion, &kernel->body);
}
