#include "backends/webgpu/wgsl/variation.h"

typedef struct Finder {
    const Function *kernel;
    int row_axis;
    uint8_t *of;
    bool changed;
} Finder;

static void widen(Finder *finder, const Node *node, int variation) {
    finder->changed |= (variation & ~finder->of[node->id]) != 0;
    finder->of[node->id] |= (uint8_t)variation;
}

static void visit(Finder *finder, const Block *block, bool apart) {
    FOR_EACH_NODE (node, *block) {
        int variation = 0;
        for (int i = 0; i < node->count; i++)
            variation |= node->arguments[i] ? finder->of[node->arguments[i]->id] : 0;
        if (node->op == OP_INDEX)
            variation = node->number == finder->kernel->rank - 1 ? BY_COLUMN
                        : node->number == finder->row_axis       ? BY_ROW
                                                                 : 0;
        else if (node->op == OP_GET || node->op == OP_SET)
            variation |= finder->of[node->target->id];
        if (apart || node->op == OP_OUTPUT || node->op == OP_EMIT ||
            (variation && op_is(node->op, NESTS)))
            variation = BY_CELL;
        widen(finder, node, variation);
        if (node->op == OP_SET || node->op == OP_EXIT)
            widen(finder, node->target, variation);
        if (op_is(node->op, NESTS)) {
            visit(finder, &node->body, finder->of[node->id]);
            visit(finder, &node->otherwise, finder->of[node->id]);
        }
    }
}

uint8_t *find_variation(Arena *arena, const Function *kernel, int row_axis) {
    Finder finder = {kernel, row_axis, NEW_ARRAY(arena, uint8_t, kernel->node_count),
                     .changed = true};
    while (finder.changed) {
        finder.changed = false;
        visit(&finder, &kernel->body, false);
    }
    return finder.of;
}
