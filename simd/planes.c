#include "simd/planes.h"

#include "ir/rebuild.h"

static void reorder_array(Array *array) {
    const Array old = *array;
    array->components = 0;
    for (int place = 0; place < array->rank; place++) {
        int axis = memory_axis(array->rank, array->planes, place);
        array->extent[place] = old.extent[axis];
        array->map[place] = old.map[axis];
        array->components |= (old.components >> axis & 1) << place;
    }
}

/* An output's components keep their order. */
static void reorder_node(Node *node, void *context) {
    (void)context;
    if ((node->op != OP_LOAD && node->op != OP_EXTENT) || !node->array->planes)
        return;
    const Node old = *node;
    int rank = node->array->rank;
    Node *arguments[2 * MAX_RANK] = {0};
    for (int i = 0; i < old.count; i++)
        arguments[i] = old.arguments[i];
    for (int place = 0; place < rank; place++) {
        int axis = memory_axis(rank, node->array->planes, place);
        if (node->op == OP_EXTENT) {
            node->number = axis == old.number ? place : node->number;
            continue;
        }
        node->arguments[place] = arguments[axis];
        node->arguments[rank + place] = arguments[rank + axis];
        node->boundary[place] = old.boundary[axis];
    }
}

const Function *in_memory_order(Arena *arena, const Function *kernel) {
    bool has_planes = false;
    FOR_EACH (array, kernel->arrays)
        has_planes |= (*array)->planes > 0;
    if (!has_planes)
        return kernel;
    Function *copy = duplicate(arena, kernel);
    function_visit(copy, reorder_node, NULL);
    FOR_EACH (array, copy->arrays)
        reorder_array(*array);
    return copy;
}
