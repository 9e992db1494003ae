#include "graph/partition.h"

#include "base/numbers.h"
#include "ir/sink.h"

enum {
    MOST_CHUNKS = 64,
    CHUNK_CELLS = 1 << 14, /* the fewest that are worth a chunk */
    CELLS_PER_BIN = 4      /* below which clearing and merging a private copy costs too much */
};

Partition partition_of(const Box *domain, int rank, int wanted, int64_t row_unit) {
    int64_t units[MAX_RANK] = {1, 1, 1, 1};
    units[rank - 1] = row_unit;
    return partition_in_units(domain, rank, wanted, units);
}

Partition partition_in_units(const Box *domain, int rank, int wanted, const int64_t *axis_units) {
    Partition partition = {*domain, rank, .cuts = 1, .unit = 1, .count = 1};
    if (box_cells(domain, rank) == 0)
        return partition;
    for (;; partition.axis++) {
        bool is_last = partition.axis == rank - 1;
        /* An axis that is cut into single indices can keep no unit. */
        int64_t extent = domain->high[partition.axis] - domain->low[partition.axis];
        bool has_room = extent / axis_units[partition.axis] * partition.count >= wanted;
        partition.unit = is_last || has_room ? axis_units[partition.axis] : 1;
        int64_t units = ceiling_divide(domain->high[partition.axis], partition.unit) -
                        floor_divide(domain->low[partition.axis], partition.unit);
        partition.cuts = least(units, ceiling_divide(wanted, partition.count));
        partition.count *= (int)partition.cuts;
        if (is_last || partition.count >= wanted)
            return partition;
    }
}

Box partition_box(const Partition *partition, int index) {
    Box box = partition->domain;
    if (partition->count == 1)
        return box;
    int axis = partition->axis;
    int64_t unit = partition->unit, cut = index % partition->cuts, outer = index / partition->cuts;
    int64_t first = floor_divide(box.low[axis], unit),
            units = ceiling_divide(box.high[axis], unit) - first;
    box.low[axis] = most(box.low[axis], (first + units * cut / partition->cuts) * unit);
    box.high[axis] = least(box.high[axis], (first + units * (cut + 1) / partition->cuts) * unit);
    while (axis-- > 0) {
        int64_t extent = box.high[axis] - box.low[axis];
        box.low[axis] += outer % extent;
        box.high[axis] = box.low[axis] + 1;
        outer /= extent;
    }
    return box;
}

/* The most elements in a float sum into an array, or -1 without one. */
static int64_t most_summed_bins(const Binding *binding) {
    int64_t bins = -1;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++) {
        const Slot *slot = &binding->slots[i];
        if (collector_is_float_sum(slot->array) && slot->array->rank)
            bins = most(bins, shape_elements(slot->extent, slot->array->rank));
    }
    return bins;
}

bool scatter_has_chunks(const Binding *binding) {
    return most_summed_bins(binding) >= 0;
}

Partition scatter_chunks(const Binding *binding) {
    int64_t chunks =
        binding->cells / most(CHUNK_CELLS, most_summed_bins(binding) * 2 * CELLS_PER_BIN);
    /* With many bins, each chunk starts with a log. */
    int64_t wanted = chunks >= 2 ? chunks : binding->cells / CHUNK_CELLS;
    return partition_of(&binding->domain, binding->kernel->rank,
                        (int)clamped(wanted, 1, MOST_CHUNKS), SUM_BLOCK);
}

bool scatter_wants_bins(const Binding *binding, const Slot *collector, int sinks) {
    int64_t bins = shape_elements(collector->extent, collector->array->rank);
    return collector->array->collect != COLLECT_SET &&
           capped_product(bins, sinks) <=
               most(binding->cells / (sinks > 1 ? CELLS_PER_BIN : 1), 1024);
}

bool scatter_adds_in_cell_order(const Binding *binding, const Slot *collector) {
    Partition chunks = scatter_chunks(binding);
    int64_t emits = count_operations(binding->kernel, OP_EMIT);
    int64_t room = longest_log(shape_elements(collector->extent, collector->array->rank));
    bool has_logs = !scatter_wants_bins(binding, collector, chunks.count);
    for (int chunk = 1; chunk < chunks.count; chunk++) {
        Box cells = partition_box(&chunks, chunk);
        if (!has_logs || capped_product(box_cells(&cells, chunks.rank), emits) > room)
            return false;
    }
    return true;
}

bool scatter_is_one_to_one(const Binding *binding, const Slot *collector) {
    for (int along = 0; along < binding->kernel->rank; along++) {
        int64_t cells = binding->domain.high[along];
        bool is_apart = false;
        for (int axis = 0; axis < collector->array->rank; axis++) {
            Reach reach = collector->reach[axis];
            is_apart |= reach.bounded && reach.cell_axis == along && reach.over == 1 &&
                        reach.high - reach.low < reach.times &&
                        (!reach.wraps || cells * reach.times <= collector->extent[axis]);
        }
        if (!is_apart)
            return false;
    }
    return true;
}
