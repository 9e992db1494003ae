#include "graph/piece.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/sink.h"

static int find_grid(const Piece *piece, const Value *value) {
    for (int grid = piece->grids.count - 1; grid >= 0; grid--)
        if (piece->grids.items[grid].value == value)
            return grid;
    return -1;
}

int piece_grid(const Piece *piece, const Value *value) {
    Maker maker = maker_of(piece->graph, piece->first, value);
    FOR_EACH (member, piece->members)
        if (maker.step >= 0 && member->step == &piece->graph->steps.items[maker.step])
            return member->grids[maker.slot];
    return find_grid(piece, value);
}

Reach member_reach(const Piece *piece, const Member *member, int slot, int cell_axis) {
    const Grid *grid = &piece->grids.items[member->grids[slot]];
    return piece->is_whole[cell_axis]
               ? (Reach){0}
               : reach_in_group(member->step, slot, grid->axis[cell_axis], cell_axis);
}

int64_t grid_cell_bytes(const Piece *piece, const Grid *grid) {
    int64_t bytes = value_bytes(grid->value);
    Box box = value_box(grid->value);
    for (int axis = 0; axis < piece->rank; axis++) {
        int at = grid->axis[axis];
        if (at == NO_AXIS || bytes == 0)
            return 0;
        bytes /= box.high[at] - box.low[at];
    }
    return bytes;
}

int64_t piece_bytes(const Piece *piece) {
    int64_t bytes = 0;
    FOR_EACH (grid, piece->grids)
        bytes += grid->maker < 0 || grid->outlives ? value_bytes(grid->value) : 0;
    return bytes;
}

/* ---- From the first member on ---- */

static int add_grid(Arena *arena, Piece *piece, const Step *step, int slot) {
    Grid grid = {step->values[slot], .maker = slot < step->input_count ? -1 : piece->members.count,
                 .first_reader = -1, .last_reader = -1};
    for (int axis = 0; axis < piece->rank; axis++)
        grid.axis[axis] = axis_following(step->binding->slots[slot].array, axis);
    PUSH(arena, piece->grids, grid);
    return piece->grids.count - 1;
}

static int add_read(Arena *arena, Piece *piece, const Step *step, int slot) {
    int index = find_grid(piece, step->values[slot]);
    index = index < 0 ? add_grid(arena, piece, step, slot) : index;
    Grid *grid = &piece->grids.items[index];
    grid->last_reader = piece->members.count;
    grid->first_reader = grid->first_reader < 0 ? grid->last_reader : grid->first_reader;
    Maker maker = maker_of(piece->graph, piece->first, step->values[slot]);
    for (int axis = 0; maker.step >= 0 && axis < piece->rank; axis++) {
        Reach reach = reach_of_made(piece->graph, step, slot, maker, axis);
        piece->is_whole[axis] |= !reach.bounded;
        piece->wraps[axis] |= reach.wraps;
    }
    return index;
}

/* A rank's parts make only their own cells. Tiles of one axis must still start on a sum's blocks.
 */
static void extend_region(Piece *piece, const Step *step) {
    Box box = step_box(step);
    for (int axis = 0; axis < piece->rank; axis++)
        box.high[axis] += step->halved >> axis & 1 ? box.high[axis] - 1 : 0;
    if (piece->rank == 1)
        box.low[0] = round_down(box.low[0], SUM_BLOCK);
    if (piece->members.count == 0)
        piece->region = box;
    for (int axis = 0; axis < piece->rank; axis++) {
        piece->region.low[axis] = least(piece->region.low[axis], box.low[axis]);
        piece->region.high[axis] = most(piece->region.high[axis], box.high[axis]);
        piece->extent[axis] = most(piece->extent[axis], step->binding->domain.high[axis]);
    }
}

static void add_member(Arena *arena, Piece *piece, const Step *step) {
    Member member = {step, .grids = NEW_ARRAY(arena, int, step->count)};
    for (int slot = 0; slot < step->count; slot++)
        member.grids[slot] = slot < step->input_count   ? add_read(arena, piece, step, slot)
                             : step->values[slot]->rank ? add_grid(arena, piece, step, slot)
                                                        : -1;
    for (int i = 0; i < piece->members.count && !piece->repeats; i++)
        piece->repeats = piece->members.items[i].step->binding->kernel == step->binding->kernel;
    extend_region(piece, step);
    PUSH(arena, piece->members, member);
}

/* ---- From the last member back ---- */

static void widen(Halo *halo, const Halo *other, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        halo->low[axis] = (int)most(halo->low[axis], other->low[axis]);
        halo->high[axis] = (int)most(halo->high[axis], other->high[axis]);
    }
}

static void find_halos(Piece *piece, Member *member) {
    const Step *step = member->step;
    for (int slot = step->input_count; slot < step->count; slot++)
        if (member->grids[slot] >= 0)
            widen(&member->halo, &piece->grids.items[member->grids[slot]].halo, piece->rank);
    widen(&piece->halo, &member->halo, piece->rank);
    for (int slot = 0; slot < step->input_count; slot++) {
        Halo needed = member->halo;
        for (int axis = 0; axis < piece->rank; axis++) {
            Reach reach = member_reach(piece, member, slot, axis);
            needed.low[axis] -= (int)most(reach.low, -WIDEST_HALO);
            needed.high[axis] += (int)least(reach.high, WIDEST_HALO);
        }
        widen(&piece->grids.items[member->grids[slot]].halo, &needed, piece->rank);
    }
}

Piece piece_of(Arena *arena, const Graph *graph, int first, int end) {
    const Step *steps = graph->steps.items;
    Piece piece = {graph, first, end, .rank = steps[first].binding->kernel->rank};
    for (const Step *step = steps + first; step < steps + end; step++) {
        if (step->role == ROLE_MEMBER)
            add_member(arena, &piece, step);
        else if (step->role == ROLE_PATCH)
            piece.grids.items[find_grid(&piece, step->values[patched_slot(step)])].value =
                step->values[step->count - 1];
    }
    for (int axis = 1; axis < piece.rank; axis++)
        FOR_EACH (member, piece.members)
            piece.is_whole[axis] |= !member->step->halved &&
                                    piece.extent[axis] - member->step->binding->domain.high[axis] >
                                        (piece.wraps[axis] ? 0 : 2 * MOST_STAGGER);
    FOR_EACH (grid, piece.grids)
        grid->outlives =
            grid->maker >= 0 && (grid->value->holders || grid->value->last_step >= end);
    for (int i = piece.members.count - 1; i >= 0; i--)
        find_halos(&piece, &piece.members.items[i]);
    return piece;
}
