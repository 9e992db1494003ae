/* Cache blocking for a stencil, a transpose or a product that runs by itself, with no time tiles.
 */
#include "backends/cpu/executor.h"
#include "base/numbers.h"
#include "graph/footprint.h"

enum {
    SMALLEST_GRID = 1 << 16,
    COLUMNS_AT_ONCE = 32,
    MOST_STRIPS = 1 << 12,
    FEWEST_SHARED = 32,
    SHORTEST_PIECE = 8192
};

/* What one row of cells in the middle of the domain touches, by slot; with one more index on axis
 * `longer`, unless that is NO_AXIS. */
static Box *touched(Executor *executor, const Footprints *footprints, int cut, int longer) {
    const Binding *binding = footprints->binding;
    Box cells = binding->domain,
        *boxes = NEW_ARRAY(&executor->arena, Box, binding->kernel->slot_count);
    for (int axis = 0; axis <= cut; axis++) {
        cells.low[axis] = (cells.high[axis] - 1) / 2;
        cells.high[axis] = least(cells.low[axis] + 1 + (axis == longer), cells.high[axis]);
    }
    footprints_find(footprints, &cells, boxes);
    return boxes;
}

/* The widest strips on an axis whose reads are still in cache when the axis before it advances.
 * Zero if nothing is read again then. */
static int64_t width_on(Executor *executor, const Step *step, const Footprints *footprints,
                        int cut) {
    const Box *one = touched(executor, footprints, cut, NO_AXIS),
              *wider = touched(executor, footprints, cut, cut),
              *deeper = touched(executor, footprints, cut, cut - 1);
    int64_t bytes = 0, halo = 0; /* that are live, for each index on the axis */
    bool is_reread = false;
    for (int slot = 0; slot < step->count; slot++) {
        int rank = step->values[slot]->rank;
        int64_t elements = box_cells(&one[slot], rank),
                more = box_cells(&wider[slot], rank) - elements;
        int64_t next = box_cells(&deeper[slot], rank) - elements;
        /* Every row of a matrix product reads the same columns. */
        bool is_shared = next == 0 && more > FEWEST_SHARED;
        if (more <= 0 || (next <= 0 && !is_shared))
            continue;
        bytes += more * type_size(step->values[slot]->type);
        halo = most(halo, elements / more - 1);
        is_reread |= next < elements;
    }
    return is_reread ? most(executor->processor.cache[1] / 3 / bytes - halo, most(2 * halo, 1)) : 0;
}

static Strips strips_of(const Step *step, int axis, int64_t width) {
    Box box = step_box(step);
    width = most(width, ceiling_divide(box_length(&box, axis), MOST_STRIPS));
    return (Strips){axis, width, (int)ceiling_divide(box_length(&box, axis), width)};
}

/* Whether threads could not each have their own groups of rows. */
static bool has_few_rows(const Executor *executor, const Box *box, const Code *code) {
    int64_t groups = box_length(box, 0) / code->group_rows;
    return code->group_rows > 1 && groups > 0 &&
           groups < INT64_C(4) * executor->processor.threads &&
           box_length(box, 1) >= (int64_t)SHORTEST_PIECE * executor->processor.threads;
}

Strips choose_strips(Executor *executor, const Step *step, const Code *code) {
    const Binding *binding = step->binding;
    int rank = binding->kernel->rank;
    Strips whole = {.count = 1};
    if (rank < 2 || !is_enabled(executor, LK_TIME_TILING) || step_cells(step) == 0)
        return whole;
    if (forced_tile(executor, rank - 2))
        return strips_of(step, 1, forced_tile(executor, rank - 2));
    if (binding->cells < SMALLEST_GRID)
        return whole;
    if (rank == 2 && code->reads_columns && code->is_light)
        return strips_of(step, 1, COLUMNS_AT_ONCE);
    Box box = step_box(step);
    if (rank == 2 && has_few_rows(executor, &box, code))
        return strips_of(
            step, 1,
            round_up(ceiling_divide(box_length(&box, 1), INT64_C(8) * executor->processor.threads),
                     code->group_cells));
    Footprints footprints = footprints_new(&executor->arena, binding);
    for (int axis = 1; axis < most(rank - 1, 2); axis++) {
        int64_t width = width_on(executor, step, &footprints, axis),
                extent = box_length(&box, axis);
        if (width >= extent)
            break;
        if (width)
            return strips_of(step, axis,
                             round_up(ceiling_divide(extent, ceiling_divide(extent, width)),
                                      axis == rank - 1   ? code->group_cells / code->group_rows
                                      : axis == rank - 2 ? code->group_rows
                                                         : 1));
    }
    return whole;
}

Partition boxes_for_strips(Strips strips, const Step *step, int shares) {
    Box box = step_box(step);
    int cuts = 1;
    while ((cuts * strips.count % shares ||
            (cuts * strips.count < 3 * shares && box_length(&box, 0) > INT64_C(48) * cuts)) &&
           cuts * strips.count < 8 * shares)
        cuts++;
    cuts = (int)least(cuts, box.high[0] - box.low[0]);
    return (Partition){box, step->binding->kernel->rank, .cuts = cuts, .unit = 1, .count = cuts};
}

Box strip_box(Strips strips, const Partition *boxes, int item) {
    if (strips.count == 1)
        return partition_box(boxes, item);
    Box box = partition_box(boxes, item / strips.count);
    box.low[strips.axis] += item % strips.count * strips.width;
    box.high[strips.axis] = least(box.low[strips.axis] + strips.width, box.high[strips.axis]);
    return box;
}
