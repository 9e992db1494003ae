#include "backends/cpu/bands.h"

enum { BAND_ROWS = 8, PIECES_IN_CACHE = 4, COLUMN_UNIT = 64 };

Bands choose_bands(const Executor *executor, const Step *step, const Code *code) {
    const Binding *binding = step->binding;
    const Slot *slot = &binding->slots[step->count - 1];
    const Array *array = slot->array;
    if (step->part || binding->kernel->results.count > 1 || array->kind != ARRAY_COLLECTOR ||
        array->collect >= COLLECT_SET || array->emits.by_row || array->emits.most != 1 ||
        !binding->cells || code->group_rows > 1 || !is_enabled(executor, LK_INVERT))
        return (Bands){0};
    Bands bands = {0};
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        Reach reach = slot->reach[axis];
        if (!reach.bounded || reach.cell_axis == 0)
            return (Bands){0};
        if (reach.cell_axis > 0 && reach_is_own_index(reach, reach.cell_axis) && !reach.wraps)
            bands.axis = reach.cell_axis;
    }
    int64_t bytes = shape_elements(slot->extent, array->rank) * bin_size(array);
    int64_t pieces = is_forced(executor, LK_INVERT)
                         ? 3
                         : bytes * PIECES_IN_CACHE / most(executor->processor.cache[0], 1);
    bands.width = ceiling_divide(binding->domain.high[bands.axis], most(pieces, 1));
    if (bands.axis == binding->kernel->rank - 1 && !is_forced(executor, LK_INVERT))
        bands.width = round_up(bands.width, COLUMN_UNIT);
    return pieces > 1 ? bands : (Bands){0};
}

bool next_piece(Bands bands, const Box *box, Box *piece) {
    int axis = bands.axis;
    int64_t row = piece->high[0] ? piece->low[0] : box->low[0];
    int64_t column = piece->high[0] ? piece->high[axis] : box->low[axis];
    if (column == box->high[axis]) {
        row = piece->high[0];
        column = box->low[axis];
    }
    *piece = *box;
    piece->low[0] = row;
    piece->high[0] = least(row + BAND_ROWS, box->high[0]);
    piece->low[axis] = column;
    piece->high[axis] = least(column + bands.width, box->high[axis]);
    return row < box->high[0];
}
