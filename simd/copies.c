#include "simd/copies.h"

static bool is_own_element(const Node *output, const Node *load) {
    const Array *to = output->array;
    bool is = load->op == OP_LOAD && load->array->kind == ARRAY_PARAMETER &&
              load->array->rank == to->rank && load->array->planes == to->planes;
    for (int axis = 0, next = 1; is && axis < to->rank; axis++) {
        const Node *index = load->arguments[axis];
        is = load->boundary[axis] == BOUNDARY_INSIDE &&
             (to->components >> axis & 1
                  ? index == output->arguments[next++]
                  : index->op == OP_INDEX && index->number == to->map[axis].cell_axis);
    }
    return is;
}

const Array **find_copied(Arena *arena, const Function *interior) {
    const Array **copied = NEW_ARRAY(arena, const Array *, interior->arrays.count);
    FOR_EACH_NODE (node, interior->body) {
        if (node->op == OP_LOAD ? !node_may_fault(node) : op_is(node->op, PURE))
            continue;
        const Node *load = node->op == OP_OUTPUT ? node->arguments[0] : NULL;
        if (!load || !is_own_element(node, load) ||
            (copied[node->array->id] && copied[node->array->id] != load->array))
            return NULL;
        copied[node->array->id] = load->array;
    }
    return copied;
}
