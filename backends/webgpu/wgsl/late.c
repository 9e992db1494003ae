#include "backends/webgpu/wgsl/late.h"

#include "ir/access.h"

static uint64_t mask_of(const Dependence *dependence, const Node *value) {
    return value ? dependence->of[value->id] : 0;
}

static void follow_arguments(Node *node, void *context) {
    Dependence *dependence = context;
    uint64_t mask = node->op == OP_ARGUMENT && node->number < MOST_LATE_SCALARS
                        ? UINT64_C(1) << node->number
                        : 0;
    for (int i = 0; i < node->count; i++)
        mask |= mask_of(dependence, node->arguments[i]);
    dependence->of[node->id] = mask;
    dependence->shapes |= op_is(node->op, PURE) ? 0 : mask;
    dependence->wide |= type_size(node->type) == 8 ? mask : 0;
}

Dependence find_dependence(Arena *arena, const Function *kernel) {
    Dependence dependence = {.of = NEW_ARRAY(arena, uint64_t, kernel->node_count)};
    block_visit(&kernel->setup, follow_arguments, &dependence);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        dependence.shapes |= mask_of(&dependence, kernel->domain[axis]);
        FOR_EACH (array, kernel->arrays) {
            AxisMap map = (*array)->map[axis];
            dependence.shapes |= mask_of(&dependence, (*array)->extent[axis]);
            if (map_is_stencil(&map))
                dependence.reaches |=
                    mask_of(&dependence, map.low) | mask_of(&dependence, map.high);
        }
    }
    return dependence;
}

typedef struct Search {
    Arena *arena;
    Dependence dependence;
    uint64_t late;
    bool *found;
    NodeList waiting;
} Search;

static void note_arguments(Node *node, void *context) {
    Search *search = context;
    for (int i = 0; i < node->count; i++) {
        Node *argument = node->arguments[i];
        if (mask_of(&search->dependence, argument) & search->late && !search->found[argument->id]) {
            search->found[argument->id] = true;
            PUSH(search->arena, search->waiting, argument);
        }
    }
}

bool *find_late_values(Arena *arena, const Function *kernel, uint64_t late) {
    Search search = {arena, find_dependence(arena, kernel), late,
                     .found = NEW_ARRAY(arena, bool, kernel->node_count)};
    block_visit(&kernel->body, note_arguments, &search);
    while (search.waiting.count)
        note_arguments(search.waiting.items[--search.waiting.count], &search);
    return search.found;
}
