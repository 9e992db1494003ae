#include "simd/halves.h"

#include "base/memory.h"
#include "ir/interval.h"

typedef struct Finder {
    const Lanes *lanes;
    Interval *values;
    Half *halves;
} Finder;

static bool fits(Interval interval, Half half) {
    return half == SIGNED_HALF ? interval.low > INT16_MIN && interval.high <= INT16_MAX
                               : interval.low >= 0 && interval.high <= UINT16_MAX;
}

static bool can_halve(const Node *node, const Interval *values, Half half) {
    if (!op_is(node->op, PURE) || node->count == 0)
        return false;
    const Node *last = node->arguments[node->count - 1];
    Interval a = values[node->arguments[0]->id], b = values[last->id];
    bool all_fit = last->type == LK_I32 && fits(a, half) && fits(b, half);
    if (op_is(node->op, COMPARES))
        return all_fit;
    if (node->type != LK_I32 || !fits(values[node->id], half))
        return false;
    bool by_constant = last->op == OP_CONSTANT && b.low > 0;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_CAST:
    case OP_SELECT: return true;
    case OP_SHL:
    case OP_SHR: return all_fit && by_constant && b.low < 16;
    case OP_DIV:
    case OP_MOD: return all_fit && by_constant;
    case OP_ABS:
    case OP_MIN:
    case OP_MAX: return all_fit;
    default: return false;
    }
}

static void visit(Node *node, void *context) {
    Finder *finder = context;
    finder->values[node->id] = interval_of(node, finder->values);
    for (Half half = SIGNED_HALF; half <= UNSIGNED_HALF; half++)
        if (finder->lanes->of[node->id].varying && can_halve(node, finder->values, half))
            finder->halves[node->id] = half;
}

const Half *find_halves(Arena *arena, const Lanes *lanes) {
    const Function *kernel = lanes->kernel;
    Finder finder = {lanes, NEW_ARRAY(arena, Interval, kernel->node_count),
                     NEW_ARRAY(arena, Half, kernel->node_count)};
    block_visit(&kernel->setup, visit, &finder);
    block_visit(&kernel->body, visit, &finder);
    return finder.halves;
}
