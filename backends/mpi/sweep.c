#include "backends/mpi/sweep.h"

#include <string.h>

#include "graph/cost.h"
#include "graph/partition.h"

/* The axis of a swept array on which each cell keeps to one index of its own, or NO_AXIS. */
static int axis_across_lines(const Slot *slot) {
    for (int axis = 0; axis < slot->array->rank; axis++)
        if (reach_is_own_index(slot->reach[axis], 0) &&
            axes_that_may_be_cut(slot->array->rank, slot->extent) >> axis & 1)
            return axis;
    return NO_AXIS;
}

bool sweep_is_divisible(const Binding *binding) {
    for (int slot = binding->kernel->input_count; slot < binding->kernel->slot_count; slot++)
        if (binding->slots[slot].array->is_swept &&
            axis_across_lines(&binding->slots[slot]) == NO_AXIS)
            return false;
    return true;
}

/* What lies before or after the domain goes with the lines next to it. */
static Split split_by_lines(Cluster *cluster, const Slot *slot, const Split *domain) {
    Split split = split_none(slot->array->rank, slot->extent);
    if (!domain->boxes || !domain->extent[0])
        return split;
    int axis = axis_across_lines(slot);
    int64_t offset = slot->reach[axis].low;
    Box whole = split_box(&split, 0),
        *boxes = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        const Box *lines = &domain->boxes[owner];
        if (!box_length(lines, 0))
            continue;
        boxes[owner] = whole;
        if (lines->low[0] > 0)
            boxes[owner].low[axis] = lines->low[0] + offset;
        if (lines->high[0] < domain->extent[0])
            boxes[owner].high[axis] = lines->high[0] + offset;
    }
    split.boxes = boxes;
    return split;
}

/* Whether a `set` collector can be stored to as a sweep's is, with no log. One that changes little
 * of an array which it reads would need a copy of all that. */
static bool is_set_by_lines(const Cluster *cluster, const Step *step, const Slot *slot) {
    const lk_run_options *options = &cluster->run->options;
    const Array *array = slot->array;
    if (array->kind != ARRAY_COLLECTOR || array->collect != COLLECT_SET || !array->rank ||
        options->backend == LK_BACKEND_REFERENCE || options->disabled & LK_INVERT ||
        cluster->backend.replaying)
        return false;
    const Value *output = step->values[array->slot];
    int axis = axis_across_lines(slot);
    return axis != NO_AXIS && !slot->reach[axis].wraps && slot->reach[axis].low >= 0 &&
           slot->reach[axis].low + step->binding->domain.high[0] <= slot->extent[axis] &&
           !output->planes && scatter_is_one_to_one(step->binding, slot) &&
           step_work(step) >= (double)value_elements(output);
}

void sweep_start(Cluster *cluster, const Step *step, int index, const Split *domain) {
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *array = step->binding->slots[slot].array;
        if (!array->is_swept && !is_set_by_lines(cluster, step, &step->binding->slots[slot]))
            continue;
        Split split = split_by_lines(cluster, &step->binding->slots[slot], domain);
        if (array->from) {
            value_allocate_from(cluster, step->values[slot], &split,
                                step->values[array->from->slot],
                                step_updates_in_place(step, index, array) &&
                                    !count_reads(step->binding->kernel, array->from->slot));
            continue;
        }
        Distribution made = value_allocate(cluster, step->values[slot], &split, NULL);
        if (!array->is_covered)
            memset(made.data, 0,
                   (size_t)(box_cells(&made.room, array->rank) * type_size(array->type)));
    }
}
