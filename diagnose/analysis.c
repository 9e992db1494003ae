#include "diagnose/analysis.h"

static bool is_left_for_another(const Origins *origins, const Node *nest) {
    FOR_EACH (exit, origin_of(origins, nest)->exits)
        if ((*exit)->target != nest)
            return true;
    return false;
}

static void cut_segments(Analysis *analysis, const Block *block) {
    int segment = -1;
    FOR_EACH_NODE (node, *block) {
        if (segment < 0)
            segment = analysis->segment_count++;
        analysis->segment[node->id] = segment;
        cut_segments(analysis, &node->body);
        cut_segments(analysis, &node->otherwise);
        if (is_left_for_another(&analysis->origins, node))
            segment = -1;
    }
}

/* Marks all that the pending nodes are computed from. It stops at reads of arguments. */
static bool *mark_sources(Arena *arena, const Origins *origins, NodeList pending) {
    bool *marked = NEW_ARRAY(arena, bool, origins->kernel->node_count);
    while (pending.count) {
        Node *node = pending.items[--pending.count];
        if (!node || marked[node->id])
            continue;
        marked[node->id] = true;
        for (int i = 0; i < node->count && !is_read(node); i++)
            PUSH(arena, pending, node->arguments[i]);
        if (node->op == OP_GET)
            PUSH(arena, pending, node->target);
        FOR_EACH (assignment, origin_of(origins, node)->assignments)
            PUSH(arena, pending, *assignment);
    }
    return marked;
}

Analysis analyse_kernel(Arena *arena, const Function *kernel) {
    Analysis analysis = {find_origins(arena, kernel),
                         .segment = NEW_ARRAY(arena, int, kernel->node_count)};
    analysis.patterns = find_patterns(arena, &analysis.origins);
    cut_segments(&analysis, &kernel->body);

    NodeList nests = {0}, results = {0};
    FOR_EACH (each, analysis.origins.nodes) {
        Node *node = *each;
        if (op_is(node->op, NESTS))
            PUSH(arena, nests, node);
        if (op_is(node->op, NESTS) || node->op == OP_ASSERT)
            PUSH(arena, results, node);
        else if (node->op == OP_OUTPUT)
            PUSH(arena, results, node->arguments[0]);
        else if (node->op == OP_EMIT || node->op == OP_STORE)
            PUSH(arena, results, node->arguments[node->count - 1]);
    }
    analysis.steers = mark_sources(arena, &analysis.origins, nests);
    analysis.computes = mark_sources(arena, &analysis.origins, results);
    return analysis;
}

const Pattern *pattern_of_kind(const Analysis *analysis, PatternKind kind) {
    FOR_EACH (pattern, analysis->patterns)
        if (pattern->kind == kind)
            return pattern;
    return NULL;
}

int operations_of(const Analysis *analysis, const Node *node) {
    if (!op_is(node->op, PURE) || !node->count || !analysis->computes[node->id])
        return node->op == OP_EMIT;
    bool tests_edge = node->type == LK_BOOL && !type_is_float(node->arguments[0]->type) &&
                      !(sources_of(&analysis->origins, node) & FROM_DATA);
    return node->op == OP_FMA ? 2 : !tests_edge;
}

bool runs_by_data(const Analysis *analysis, const Node *node) {
    const Origins *origins = &analysis->origins;
    for (const Node *nest = origin_of(origins, node)->parent; nest;
         nest = origin_of(origins, nest)->parent) {
        const Origin *origin = origin_of(origins, nest);
        Sources sources = 0;
        for (int i = 0; i < nest->count; i++)
            sources |= sources_of(origins, nest->arguments[i]);
        if (origin->exits.count &&
            (op_is(nest->op, REPEATS) || origin_of(origins, origin->exits.items[0])->position <
                                             origin_of(origins, node)->position))
            sources |= origin->leaving;
        if (sources & FROM_DATA)
            return true;
    }
    return false;
}
