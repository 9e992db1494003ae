/* Cache blocking for a stencil, or a transpose, that runs by itself, outside any chain. */
#include "base/numbers.h"
#include "cpu/executor.h"

int64_t choose_strip(const Executor *executor, const Step *step, const Code *code) {
    enum { SMALLEST_GRID = 1 << 16, COLUMNS_AT_ONCE = 64 };
    const Binding *binding = step->binding;
    int rank = binding->kernel->rank;
    if (rank < 2 || binding->cells < SMALLEST_GRID || !is_enabled(executor, LK_TIME_TILING))
        return 0;
    if (rank == 2 && code->reads_columns)
        return COLUMNS_AT_ONCE;

    int64_t bytes = 0, halo = 0; /* that are live, for each index on axis 1 */
    bool is_reread = false;
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        const Reach *reach = binding->slots[slot].reach;
        bool is_stencil =
            slot < step->input_count && value->rank >= rank && reach[0].bounded && reach[1].bounded;
        if (slot < step->input_count && !is_stencil)
            continue;
        int64_t planes = is_stencil ? 1 + (int64_t)reach[0].high - reach[0].low : 1;
        bytes +=
            planes * shape_elements(value->extent + 2, value->rank - 2) * type_size(value->type);
        halo = is_stencil ? most(halo, (int64_t)reach[1].high - reach[1].low) : halo;
        is_reread |= planes > 1;
    }
    int64_t extent = binding->domain.high[1];
    int64_t strip =
        most(executor->machine->topology.cache[1] * 3 / 5 / most(bytes, 1) - halo, 2 * halo);
    if (!is_reread || strip >= extent)
        return 0;
    return round_up(ceiling_divide(extent, ceiling_divide(extent, most(strip, 1))),
                    rank == 2   ? code->group_cells / code->group_rows
                    : rank == 3 ? code->group_rows
                                : 1);
}
