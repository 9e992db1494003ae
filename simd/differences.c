#include "simd/differences.h"

#include "ir/rebuild.h"
#include "ir/simplify.h"

/* A value that is `rest`, with its sign flipped if that of `difference` is set. */
typedef struct Signed {
    Node *rest, *difference;
} Signed;

typedef struct Rewriter {
    const Term *terms;
    bool *is_mirrored; /* by old id */
    Signed *values;    /* likewise; null where no sign is held apart */
} Rewriter;

/* How far its first argument lies beyond its second. False unless those are of one kind. */
static bool find_span(const Term *terms, const Node *node, int *rows, int *columns) {
    if (node->op != OP_SUB || (node->type != LK_F32 && node->type != LK_F64) ||
        !terms[node->id].kind)
        return false;
    const Term *a = &terms[node->arguments[0]->id], *b = &terms[node->arguments[1]->id];
    *rows = a->row - b->row;
    *columns = a->column - b->column;
    return a->kind && a->kind == b->kind && (*rows || *columns);
}

static bool has_mirror(const Term *terms, const Node *node, const Block *body) {
    int rows = 0, columns = 0, other_rows = 0, other_columns = 0;
    if (!find_span(terms, node, &rows, &columns))
        return false;
    FOR_EACH_NODE (other, *body)
        if (find_span(terms, other, &other_rows, &other_columns) && other_rows == -rows &&
            other_columns == -columns &&
            terms[other->arguments[0]->id].kind == terms[node->arguments[0]->id].kind)
            return true;
    return false;
}

static Node *with_sign(Builder *builder, Signed value) {
    Type type = value.rest->type, bits = type == LK_F32 ? LK_I32 : LK_I64;
    Node *sign = build_with(builder, OP_AND, build_bitcast(builder, bits, value.difference),
                            type == LK_F32 ? INT32_MIN : INT64_MIN);
    return build_bitcast(
        builder, type,
        build_binary(builder, OP_XOR, build_bitcast(builder, bits, value.rest), sign));
}

static Signed signed_argument(const Rewriter *state, const Node *old, const Node *model, int i) {
    Signed value = state->values[old->arguments[i]->id];
    return value.rest ? value : (Signed){.rest = model->arguments[i]};
}

static Signed split_difference(const Rewriter *state, Builder *builder, const Node *old,
                               const Node *model) {
    int rows = 0, columns = 0;
    find_span(state->terms, old, &rows, &columns);
    bool is_forward = rows ? rows > 0 : columns > 0;
    Node *const *ends = model->arguments;
    return (Signed){build_unary(builder, OP_ABS,
                                build_binary(builder, OP_SUB, ends[!is_forward], ends[is_forward])),
                    build_binary(builder, OP_SUB, ends[0], ends[1])};
}

/* Two factors with one sign cancel it. A quotient is dearer than putting its sign back. */
static Node *replace_product(Rewriter *state, Builder *builder, const Node *old, Node *model) {
    Signed a = signed_argument(state, old, model, 0), b = signed_argument(state, old, model, 1);
    bool cancels = a.difference && a.difference == b.difference;
    if (cancels) {
        model->arguments[0] = a.rest;
        model->arguments[1] = b.rest;
    }
    if (old->op == OP_FMA || !a.difference == !b.difference)
        return NULL;
    Signed value = {build_binary(builder, old->op, a.rest, b.rest),
                    a.difference ? a.difference : b.difference};
    state->values[old->id] = value;
    return old->op == OP_DIV ? with_sign(builder, value) : NULL;
}

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Rewriter *state = context;
    if (state->is_mirrored[old->id])
        state->values[old->id] = split_difference(state, builder, old, model);
    if (!state->terms[old->id].kind || !old->count)
        return NULL;
    Signed first = state->values[old->arguments[0]->id];
    switch (old->op) {
    case OP_NEG:
        if (first.rest)
            state->values[old->id] =
                (Signed){build_unary(builder, OP_NEG, first.rest), first.difference};
        return NULL;
    case OP_ABS:
        return !first.rest                ? NULL
               : first.rest->op == OP_ABS ? first.rest
                                          : build_unary(builder, OP_ABS, first.rest);
    case OP_MUL:
    case OP_DIV:
    case OP_FMA: return replace_product(state, builder, old, model);
    default: return NULL;
    }
}

const Function *with_unsigned_differences(Arena *arena, const Lanes *lanes, const Term *terms) {
    const Function *kernel = lanes->kernel;
    Rewriter state = {terms, NEW_ARRAY(arena, bool, kernel->node_count),
                      NEW_ARRAY(arena, Signed, kernel->node_count)};
    bool has_any = false;
    FOR_EACH_NODE (node, kernel->body)
        has_any |= state.is_mirrored[node->id] = has_mirror(terms, node, &kernel->body);
    return has_any ? simplify(arena, rebuild(arena, kernel, replace, &state)) : NULL;
}
