#include "graph/in_place.h"

bool can_take_over(const Value *output, const Value *input, int index) {
    return value_dies_at(input, index) && !input->host && !input->owned &&
           values_are_alike(input, output);
}

bool is_pointwise_in(const Step *step, const Value *input, int slot) {
    for (int read = 0; read < step->input_count; read++)
        if (step->values[read] == input && !binding_is_pointwise(step->binding, read, slot))
            return false;
    return true;
}

/* How many of a kernel's collectors start from this value. */
static int count_starts(const Step *step, const Value *value) {
    int starts = 0;
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *from = step->binding->slots[slot].array->from;
        starts += from && step->values[from->slot] == value;
    }
    return starts;
}

int sole_start(const Step *step, int slot) {
    const Array *from = step->binding ? step->binding->slots[slot].array->from : NULL;
    bool is_alone = from ? count_starts(step, step->values[from->slot]) == 1
                         : (step->kind == STEP_SET_SLICE || step->kind == STEP_UPDATE) &&
                               step->values[1] != step->values[0];
    return !is_alone ? -1 : from ? from->slot : 0;
}

/* An output takes the first such input that no earlier output could have taken. */
int input_to_replace(const Step *step, int index, int slot, bool only_starts) {
    const Value *output = step->values[slot];
    if (!step->binding || step->binding->slots[slot].array->kind != ARRAY_OUTPUT) {
        int start = sole_start(step, slot);
        return start >= 0 && can_take_over(output, step->values[start], index) ? start : -1;
    }
    if (only_starts || kernel_scatters(step->binding->kernel)) /* whose cells may run twice */
        return -1;
    int skipped = 0;
    for (int earlier = step->input_count; earlier < slot; earlier++)
        skipped += values_are_alike(step->values[earlier], output);
    for (int input = 0; input < step->input_count; input++) {
        const Value *value = step->values[input];
        if (can_take_over(output, value, index) && step_slot(step, 0, value) == input &&
            is_pointwise_in(step, value, slot) && skipped-- == 0)
            return input;
    }
    return -1;
}

typedef struct Overlap {
    const Function *kernel;
    const Array *collector;
    const Scalar *setup;
    const Node *emit;
    bool is_possible;
} Overlap;

/* An index that all cells share, and that no boundary mode moves; or else -1. */
static int64_t fixed_index(const Overlap *overlap, const Node *access, int axis) {
    const Node *index = access->arguments[axis];
    if (index->op != OP_CONSTANT && !index->invariant)
        return -1;
    int64_t value = (index->op == OP_CONSTANT ? index->constant : overlap->setup[index->id]).whole;
    const Node *extent = access->array->extent[axis];
    return value < (extent->op == OP_CONSTANT ? extent->constant : overlap->setup[extent->id]).whole
               ? value
               : -1;
}

static void compare_load(Node *load, void *context) {
    Overlap *overlap = context;
    if (load->op != OP_LOAD || load->array != overlap->collector->from)
        return;
    for (int axis = 0; axis < load->array->rank; axis++) {
        int64_t read = fixed_index(overlap, load, axis),
                set = fixed_index(overlap, overlap->emit, axis);
        if (read >= 0 && set >= 0 && read != set)
            return;
    }
    overlap->is_possible = true;
}

static void compare_emit(Node *emit, void *context) {
    Overlap *overlap = context;
    overlap->emit = emit;
    if (emit->op == OP_EMIT && emit->array == overlap->collector && !overlap->is_possible)
        block_visit(&overlap->kernel->body, compare_load, overlap);
}

bool sets_apart_from_reads(const Function *kernel, const Array *collector, const Scalar *setup) {
    Overlap overlap = {kernel, collector, .setup = setup};
    block_visit(&kernel->body, compare_emit, &overlap);
    return !overlap.is_possible;
}
