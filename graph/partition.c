#include "graph/partition.h"

#include "base/numbers.h"
#include "ir/sink.h"

enum {
    MOST_CHUNKS = 64,
    CHUNK_CELLS = 1 << 14, /* the fewest that are worth a chunk */
    LOOPING_CHUNK_CELLS = 256,
    LOOPED_EMITS = 8,  /* a guess, for one cell */
    CELLS_PER_BIN = 4, /* below which clearing and merging a private copy costs too much */
    EMITS_PER_PRIVATE_BIN = 8,
    BINS_PER_EMIT = 8 /* above which one log is quicker than one copy */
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

static int64_t bins_of(const Slot *collector) {
    return shape_elements(collector->extent, collector->array->rank);
}

static bool is_summed_array(const Slot *slot) {
    return collector_is_float_sum(slot->array) && slot->array->rank;
}

/* Cells that emit in a loop are likely to share out an input, as a graph's nodes do its edges. */
int64_t scatter_likely_emits(const Binding *binding, const Slot *collector) {
    int each = collector->array->emits.most;
    int64_t emits = capped_product(binding->cells, each ? each : LOOPED_EMITS);
    for (int slot = 0; !each && slot < binding->kernel->input_count; slot++)
        emits = most(emits, bins_of(&binding->slots[slot]));
    return emits;
}

bool scatter_is_dense(const Binding *binding, const Slot *collector) {
    return bins_of(collector) / BINS_PER_EMIT <= scatter_likely_emits(binding, collector);
}

/* How many chunks of a float sum may each have bins, or 0. Their number grows as the root of the
 * emits to a bin, so that their share of the time falls. Cells that are no more than a few for each
 * bin are likely to be a grid's, which the `pull` pass can take only if they have none. */
static int64_t chunks_with_bins(const Binding *binding, const Slot *collector) {
    const Array *array = collector->array;
    int64_t bins = most(bins_of(collector), 1);
    int64_t each = scatter_likely_emits(binding, collector) / bins, chunks = 2;
    if (array->emits.most ? binding->cells <= CELLS_PER_BIN * bins || each < EMITS_PER_PRIVATE_BIN
                          : each < 2)
        return 0;
    while (chunks < MOST_CHUNKS && 8 * chunks * chunks <= each)
        chunks *= 2;
    /* A small step with a `from` may be a patch, which is run as one chunk. */
    bool may_be_small = !array->emits.most && !array->from;
    return clamped(binding->cells / (may_be_small ? LOOPING_CHUNK_CELLS : CHUNK_CELLS), 1, chunks);
}

static int64_t fewest_chunks_with_bins(const Binding *binding) {
    int64_t chunks = MOST_CHUNKS;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++)
        if (is_summed_array(&binding->slots[i]))
            chunks = least(chunks, chunks_with_bins(binding, &binding->slots[i]));
    return chunks;
}

bool scatter_has_chunks(const Binding *binding) {
    bool has = false;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++)
        has |= is_summed_array(&binding->slots[i]);
    return has;
}

Partition scatter_chunks(const Binding *binding) {
    int64_t wanted = fewest_chunks_with_bins(binding), row_unit = SHORT_ROW;
    for (int i = binding->kernel->input_count; i < binding->kernel->slot_count; i++)
        row_unit = sums_in_blocks(binding->slots[i].array) ? SUM_BLOCK : row_unit;
    wanted = wanted ? wanted : clamped(binding->cells / CHUNK_CELLS, 1, MOST_CHUNKS);
    return partition_of(&binding->domain, binding->kernel->rank, (int)wanted, row_unit);
}

bool scatter_wants_bins(const Binding *binding, const Slot *collector, int sinks) {
    int64_t copies = capped_product(bins_of(collector), sinks);
    if (collector->array->collect == COLLECT_SET)
        return false;
    if (copies <= 1024 || (sinks == 1 && scatter_is_dense(binding, collector)))
        return true;
    return is_summed_array(collector)
               ? fewest_chunks_with_bins(binding) || copies <= binding->cells / CELLS_PER_BIN
               : copies <= scatter_likely_emits(binding, collector) / CELLS_PER_BIN;
}

bool scatter_adds_in_cell_order(const Binding *binding, const Slot *collector) {
    int chunks = scatter_chunks(binding).count;
    return chunks == 1 ||
           (collector->array->emits.most && !scatter_wants_bins(binding, collector, chunks));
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
