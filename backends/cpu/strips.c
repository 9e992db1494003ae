/* Cache blocking for a stencil, or a transpose, that runs by itself, with no time tiles. */
#include "backends/cpu/executor.h"
#include "base/numbers.h"
#include "ir/access.h"

enum { SMALLEST_GRID = 1 << 16, COLUMNS_AT_ONCE = 64, MOST_STRIPS = 1 << 12 };

/* Zero for all of axis 1. */
static int64_t choose_width(const Executor *executor, const Step *step, const Code *code) {
    const Binding *binding = step->binding;
    int rank = binding->kernel->rank;
    if (rank < 2 || !is_enabled(executor, LK_TIME_TILING))
        return 0;
    if (forced_tile(executor, rank - 2) || binding->cells < SMALLEST_GRID)
        return forced_tile(executor, rank - 2);
    if (rank == 2 && code->reads_columns && code->is_light)
        return COLUMNS_AT_ONCE;

    int64_t bytes = 0, halo = 0; /* that are live, for each index on axis 1 */
    bool is_reread = false;
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        const Array *array = binding->slots[slot].array;
        int across = axis_following(array, 1), along = axis_following(array, 0);
        Reach reach[] = {binding_stencil(binding, slot, along, 0),
                         binding_stencil(binding, slot, across, 1)};
        if (value->rank < rank || !reach[0].bounded || !reach[1].bounded || !value_bytes(value))
            continue;
        int64_t planes = 1 + (int64_t)reach[0].high - reach[0].low;
        bytes += planes *
                 (shape_elements(value->extent, value->rank) / value->extent[along] /
                  value->extent[across]) *
                 type_size(value->type);
        halo = most(halo, (int64_t)reach[1].high - reach[1].low);
        is_reread |= planes > 1;
    }
    int64_t extent = step_box(step).high[1] - step_box(step).low[1];
    int64_t strip = most(executor->processor.cache[1] * 3 / 5 / most(bytes, 1) - halo, 2 * halo);
    if (!is_reread || strip >= extent)
        return 0;
    return round_up(ceiling_divide(extent, ceiling_divide(extent, most(strip, 1))),
                    rank == 2   ? code->group_cells / code->group_rows
                    : rank == 3 ? code->group_rows
                                : 1);
}

Strips choose_strips(const Executor *executor, const Step *step, const Code *code) {
    Box box = step_box(step);
    int64_t width = choose_width(executor, step, code), extent = box.high[1] - box.low[1];
    if (width <= 0 || step_cells(step) == 0)
        return (Strips){.count = 1};
    width = most(width, ceiling_divide(extent, MOST_STRIPS));
    return (Strips){width, (int)ceiling_divide(extent, width)};
}

Partition boxes_for_strips(Strips strips, const Step *step, int shares) {
    Box box = step_box(step);
    int cuts = 1;
    while (cuts * strips.count % shares && cuts * strips.count < 8 * shares)
        cuts++;
    cuts = (int)least(cuts, box.high[0] - box.low[0]);
    return (Partition){box, step->binding->kernel->rank, .cuts = cuts, .unit = 1, .count = cuts};
}

Box strip_box(Strips strips, const Partition *boxes, int item) {
    if (strips.count == 1)
        return partition_box(boxes, item);
    Box box = partition_box(boxes, item / strips.count);
    box.low[1] += item % strips.count * strips.width;
    box.high[1] = least(box.low[1] + strips.width, box.high[1]);
    return box;
}
