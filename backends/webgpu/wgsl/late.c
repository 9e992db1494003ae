#include "backends/webgpu/wgsl/late.h"

#include "ir/access.h"

static uint64_t sources_at(const uint64_t *sources, const Node *value) {
    return value && value->invariant ? sources[value->id] : 0;
}

LateLimits find_late_limits(Arena *arena, const Function *kernel) {
    const uint64_t *of = find_scalar_sources(arena, kernel);
    LateLimits limits = {0};
    FOR_EACH_NODE (node, kernel->setup) {
        limits.wide |= type_size(node->type) == 8 ? of[node->id] : 0;
        for (int i = 0; i < node->count && !op_is(node->op, PURE); i++)
            limits.shapes |= sources_at(of, node->arguments[i]);
    }
    for (int axis = 0; axis < MAX_RANK; axis++) {
        limits.shapes |= sources_at(of, kernel->domain[axis]);
        limits.box |=
            sources_at(of, kernel->valid_low[axis]) | sources_at(of, kernel->valid_high[axis]);
        FOR_EACH (array, kernel->arrays) {
            AxisMap map = (*array)->map[axis];
            limits.shapes |= sources_at(of, (*array)->extent[axis]);
            if ((*array)->kind == ARRAY_COLLECTOR)
                limits.emits |= sources_at(of, map.low) | sources_at(of, map.high);
            if (map_is_stencil(&map))
                limits.reaches |= sources_at(of, map.low) | sources_at(of, map.high);
        }
    }
    return limits;
}

typedef struct Search {
    Arena *arena;
    const uint64_t *sources;
    uint64_t late;
    bool *found;
    NodeList waiting;
} Search;

static void note_arguments(Node *node, void *context) {
    Search *search = context;
    for (int i = 0; i < node->count; i++) {
        Node *argument = node->arguments[i];
        if (sources_at(search->sources, argument) & search->late && !search->found[argument->id]) {
            search->found[argument->id] = true;
            PUSH(search->arena, search->waiting, argument);
        }
    }
}

bool *find_late_values(Arena *arena, const Function *kernel, uint64_t late) {
    Search search = {arena, find_scalar_sources(arena, kernel), late,
                     .found = NEW_ARRAY(arena, bool, kernel->node_count)};
    block_visit(&kernel->body, note_arguments, &search);
    while (search.waiting.count)
        note_arguments(search.waiting.items[--search.waiting.count], &search);
    return search.found;
}
