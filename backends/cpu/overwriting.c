/* Which of a tiled piece's results can go where its inputs are. A tile may write over what no other
 * reads, as with the members of a batch. */
#include <string.h>

#include "backends/cpu/tiling.h"
#include "graph/in_place.h"

/* Whether each front of each tile reads only its own part of an input, before `maker` runs. */
static bool is_read_first(const TiledPiece *tiled, int index, int maker) {
    const Piece *piece = &tiled->front->piece;
    const Grid *input = &piece->grids.items[index];
    bool is = input->last_reader < maker;
    for (int axis = 0; axis < piece->rank; axis++) {
        if (axis > 0 && tiled->tiling.cuts[axis] == 1)
            continue;
        is &= !piece->is_whole[axis] && !piece->halo.low[axis] && !piece->halo.high[axis] &&
              !input->halo.low[axis] && !input->halo.high[axis];
        FOR_EACH (member, piece->members)
            for (int slot = 0; slot < member->step->input_count; slot++)
                is &= member->grids[slot] != index ||
                      binding_stencil(member->step->binding, slot, input->axis[axis], axis).bounded;
    }
    return is;
}

int grid_to_replace(const Executor *executor, const TiledPiece *tiled, int index) {
    const Piece *piece = &tiled->front->piece;
    const Grid *output = &piece->grids.items[index];
    if (!is_enabled(executor, LK_IN_PLACE) || piece->members.count != piece->end - piece->first ||
        piece->members.items[0].step->part || piece->members.items[output->maker].step->halved)
        return -1;
    int skipped = 0; /* inputs, one for each earlier output that might take it */
    for (const Grid *earlier = piece->grids.items; earlier < output; earlier++)
        skipped += earlier->outlives && values_are_alike(earlier->value, output->value);
    for (int i = 0; i < index; i++) {
        const Grid *input = &piece->grids.items[i];
        if (input->maker < 0 && input->value->last_step < piece->end &&
            can_take_over(output->value, input->value, input->value->last_step) && skipped-- == 0)
            return memcmp(input->axis, output->axis, sizeof input->axis) == 0 &&
                           is_read_first(tiled, i, output->maker)
                       ? i
                       : -1;
    }
    return -1;
}
