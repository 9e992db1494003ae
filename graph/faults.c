#include "graph/faults.h"

#include "graph/in_place.h"
#include "ir/sink.h"

typedef struct Search {
    const Binding *binding;
    bool may_fail;
} Search;

static bool stays_inside(const Binding *binding, const Slot *slot, int axis) {
    Reach reach = slot->reach[axis];
    int64_t last = reach.high;
    if (reach.bounded && reach.cell_axis != NO_AXIS)
        last += floor_divide((binding->domain.high[reach.cell_axis] - 1) * reach.times, reach.over);
    return reach.bounded && reach.low >= 0 && last < slot->extent[axis];
}

static void look_at_node(Node *node, void *context) {
    Search *search = context;
    search->may_fail |= node->op == OP_ASSERT;
    if (!op_is(node->op, ACCESSES) || !node_may_fault(node))
        return;
    const Slot *slot = node->array->slot < 0 ? NULL : &search->binding->slots[node->array->slot];
    for (int axis = 0; axis < node_index_count(node); axis++)
        search->may_fail |=
            !slot || slot->extent[axis] == 0 ||
            (node->boundary[axis] == BOUNDARY_CHECK && !stays_inside(search->binding, slot, axis));
}

static bool collector_may_fail(const Array *array) {
    return array->kind == ARRAY_COLLECTOR &&
           (array->collect == COLLECT_LIST || collector_is_checked(array));
}

bool step_may_fail(const Step *step) {
    if (!step->binding)
        return step->kind == STEP_SCAN && sum_is_checked(step->values[1]->type);
    Search search = {step->binding, false};
    for (int slot = step->input_count; slot < step->count; slot++)
        search.may_fail |= collector_may_fail(step->binding->slots[slot].array);
    block_visit(&step->binding->kernel->body, look_at_node, &search);
    return search.may_fail;
}

bool step_fails_before_changing(const Step *step, const Value *value) {
    int start = step->binding && step->count == step->input_count + 1
                    ? sole_start(step, step->input_count)
                    : -1;
    if (start < 0 || step->values[start] != value)
        return false;
    const Slot *own = &step->binding->slots[step->input_count];
    bool is_anywhere = own->array->kind == ARRAY_COLLECTOR && !own->array->is_swept &&
                       !collector_may_fail(own->array);
    for (int axis = 0; axis < own->array->rank; axis++)
        is_anywhere &= !own->reach[axis].bounded || own->reach[axis].cell_axis == NO_AXIS;
    return is_anywhere;
}
