#include "graph/reverse.h"

#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

enum { FOR_REVERSING = FOR_SHAPES / 2 }; /* in place of a pass */

#define REVERSE(items, count)                                                                      \
    for (int low_ = 0, high_ = (count) - 1; low_ < high_; low_++, high_--) {                       \
        __typeof__(*(items)) kept_ = (items)[low_];                                                \
        (items)[low_] = (items)[high_];                                                            \
        (items)[high_] = kept_;                                                                    \
    }

void reverse_numbers(int64_t *numbers, int count) {
    REVERSE(numbers, count)
}

/* ---- Kernels ---- */

typedef struct Reversal {
    const Function *kernel;
    bool is_possible;
} Reversal;

/* At a corner the earlier axis's fill wins. */
static bool has_one_fill(const Node *load) {
    const Node *first = NULL;
    for (int axis = 0, rank = load->array->rank; axis < rank; axis++) {
        if (load->boundary[axis] != BOUNDARY_FILL)
            continue;
        if (first && first != load->arguments[rank + axis])
            return false;
        first = load->arguments[rank + axis];
    }
    return true;
}

static void reverse_node(Node *node, void *context) {
    Reversal *reversal = context;
    if (node->op == OP_INDEX)
        node->number = reversal->kernel->rank - 1 - node->number;
    if (!node->array || node->array->slot < 0)
        return;
    int count = op_is(node->op, ACCESSES) ? node_index_count(node) : 0;
    if (node->op == OP_EXTENT)
        node->number = node->array->rank - 1 - node->number;
    if (node->op == OP_OUTPUT)
        REVERSE(node->arguments + 1, node->count - 1)
    if (node->op == OP_LOAD) {
        reversal->is_possible &= has_one_fill(node);
        REVERSE(node->arguments + count, node->count - count)
    }
    REVERSE(node->arguments, count)
    REVERSE(node->boundary, count)
}

static void reverse_array(Array *array) {
    unsigned components = 0;
    for (int axis = 0; axis < array->rank; axis++)
        components = components << 1 | (array->components >> axis & 1);
    array->components = components;
    REVERSE(array->extent, array->rank)
}

static Function *reversed_kernel(Arena *arena, Arena *scratch, const Derivation *derivation) {
    Function *kernel = duplicate(scratch, derivation->kernels[0]);
    Reversal reversal = {kernel, true};
    function_visit(kernel, reverse_node, &reversal);
    REVERSE(kernel->domain, kernel->rank)
    REVERSE(kernel->index_name, kernel->rank)
    FOR_EACH (array, kernel->arrays)
        if ((*array)->slot >= 0)
            reverse_array(*array);
    return reversal.is_possible ? prepare_derived(arena, scratch, kernel) : NULL;
}

/* ---- Steps ---- */

static bool touches_one_element(const Step *step) {
    return step->kind == STEP_ELEMENT || step->kind == STEP_UPDATE ||
           (step->kind == STEP_SET_SLICE && step->values[1]->rank == 0);
}

bool step_can_be_reversed(const Step *step, bool (*is_one_to_one)(const Binding *, const Slot *)) {
    const Binding *binding = step->binding;
    if (!binding)
        return step->kind == STEP_ZEROS || touches_one_element(step) || step->values[0]->rank == 1;
    bool can = !binding->reads_elements && !binding->kernel->rewrite;
    for (int slot = step->input_count; slot < step->count && binding->kernel->rank > 1; slot++) {
        const Slot *own = &binding->slots[slot];
        can &= own->array->kind != ARRAY_COLLECTOR || !collector_is_ordered(own->array) ||
               own->array->is_swept ||
               (own->array->collect == COLLECT_SET && is_one_to_one(binding, own));
    }
    return can;
}

/* `array` is reversed, and `offset` is from before that. */
static int64_t reversed_offset(const Value *array, int64_t offset) {
    int64_t reversed = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        reversed = reversed * array->extent[axis] + offset % array->extent[axis];
        offset /= array->extent[axis];
    }
    return reversed;
}

bool reverse_steps(Graph *graph, DerivedKernels *kernels) {
    Optimiser optimiser = {graph, .kernels = kernels};
    StepList steps = {0};
    FOR_EACH (old, graph->steps) {
        Step step = *old;
        if (touches_one_element(old))
            step.offset = reversed_offset(old->values[0], old->offset);
        if (old->binding &&
            !(step.binding = bind_derived(
                  &optimiser, &(Derivation){{old->binding->kernel}, .pass = FOR_REVERSING},
                  reversed_kernel, old->binding, NULL, old->values)))
            return false;
        PUSH(graph->arena, steps, step);
    }
    graph->steps = steps;
    graph->applied |= LK_LAYOUT;
    return true;
}
