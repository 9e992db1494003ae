#include "graph/in_place.h"

bool can_take_over(const Value *output, const Value *input, int index) {
    return value_dies_at(input, index) && !input->host && !input->owned &&
           values_are_alike(input, output);
}

int copied_slot(const Step *step) {
    return step->thin->kernel->results.items[0].array->from->slot;
}

bool can_overwrite(const Step *step, const Value *input, int slot) {
    for (int read = 0; read < step->input_count; read++)
        if (step->values[read] == input && !(step->is_harmless && read == copied_slot(step)) &&
            !binding_is_pointwise(step->binding, read, slot))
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
            can_overwrite(step, value, slot) && skipped-- == 0)
            return input;
    }
    return -1;
}
