#include "ir/rebuild.h"
#include "ir/simplify.h"

static bool is_float_sum(const Node *node) {
    return (node->op == OP_ADD || node->op == OP_SUB) && type_is_float(node->type);
}

static void note_other_uses(Node *node, void *needed) {
    for (int i = 0; i < node->count && !is_float_sum(node); i++)
        if (node->arguments[i])
            ((bool *)needed)[node->arguments[i]->id] = true;
}

/* Fusing pays only if it makes the product itself unnecessary. */
static bool can_fuse(const bool *needed, const Node *old, const Node *model, int side) {
    const Node *product = old->arguments[side];
    return product->op == OP_MUL && model->arguments[side]->op == OP_MUL && !needed[product->id] &&
           !product->invariant;
}

static Node *fuse(void *needed, Builder *builder, const Node *old, Node *model) {
    if (!is_float_sum(old))
        return NULL;
    int side = can_fuse(needed, old, model, 1);
    if (!can_fuse(needed, old, model, side))
        return NULL;
    Node *a = model->arguments[side]->arguments[0], *b = model->arguments[side]->arguments[1];
    Node *addend = model->arguments[!side];
    if (old->op == OP_SUB && side == 1)
        b = build_unary(builder, OP_NEG, b);
    else if (old->op == OP_SUB)
        addend = build_unary(builder, OP_NEG, addend);
    return build(builder, (Node){OP_FMA, old->type, ARGUMENTS(a, b, addend)});
}

Function *fuse_multiplies(Arena *arena, const Function *kernel) {
    bool *needed = NEW_ARRAY(arena, bool, kernel->node_count);
    function_visit(kernel, note_other_uses, needed);
    Function *fused = rebuild(arena, kernel, fuse, needed);
    remove_dead_code(arena, fused);
    return fused;
}
