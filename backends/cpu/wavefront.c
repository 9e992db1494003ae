#include "backends/cpu/wavefront.h"

#include <string.h>

#include "base/numbers.h"

bool has_short_rows(const Piece *piece, const Grid *grid) {
    const Value *value = grid->value;
    int innermost = memory_axis(value->rank, value->planes, value->rank - 1);
    return value->rank > 1 && grid->axis[piece->rank - 1] == innermost &&
           row_is_short(value->extent[innermost]);
}

/* From the last member back: each stays ahead of its readers. */
static void place_makers(Wavefront *front, int index) {
    const Piece *piece = &front->piece;
    const Member *member = &piece->members.items[index];
    int ahead = front->members[index].ahead;
    for (int slot = 0; slot < member->step->input_count; slot++) {
        const Grid *grid = &piece->grids.items[member->grids[slot]];
        GridRows *rows = &front->grids[member->grids[slot]];
        Reach reach = member_reach(piece, member, slot, 0);
        if (grid->maker < 0) {
            rows->newest = (int)most(rows->newest, ahead + reach.high);
            rows->is_swept = piece->rank > 1 && grid_cell_bytes(piece, grid) && reach.bounded;
            continue;
        }
        /* Staying ahead by the reach behind, too, is what lets a ring be reused two members on. */
        MemberRows *maker = &front->members[grid->maker];
        maker->ahead = (int)most(maker->ahead, ahead + most(reach.high, -reach.low));
        rows->oldest = (int)least(rows->oldest, ahead + reach.low);
    }
}

static bool has_halo(const Member *member) {
    return memcmp(&member->halo, &(Halo){0}, sizeof(Halo)) != 0;
}

/* They may differ on the domain's axes, by a stagger. */
static bool fit_one_ring(const Piece *piece, const Grid *a, const Grid *b) {
    Value first = *a->value, second = *b->value;
    first.box = second.box = NULL;
    for (int axis = 0; axis < piece->rank; axis++) {
        if (a->axis[axis] != b->axis[axis])
            return false;
        if (axis < piece->rank - 1 || !(has_short_rows(piece, a) || has_short_rows(piece, b)))
            first.extent[a->axis[axis]] = second.extent[a->axis[axis]];
    }
    return values_are_alike(&first, &second);
}

/* The first row of a grid that is still needed, but by its last reader. */
static int oldest_before_last(const Wavefront *front, int index) {
    const Piece *piece = &front->piece;
    const Grid *grid = &piece->grids.items[index];
    int oldest = front->grids[index].oldest_before;
    for (int reader = grid->first_reader; reader < grid->last_reader; reader++) {
        const Member *member = &piece->members.items[reader];
        for (int slot = 0; slot < member->step->input_count; slot++)
            if (member->grids[slot] == index)
                oldest = (int)least(oldest, front->members[reader].ahead +
                                                member_reach(piece, member, slot, 0).low);
    }
    return oldest;
}

/* Whether a member may write into a ring, over rows of its last grid that no reader still needs. */
static bool can_reuse(const Executor *executor, const Wavefront *front, const Ring *ring,
                      int index) {
    const Piece *piece = &front->piece;
    const Grid *last = &piece->grids.items[ring->last_grid], *grid = &piece->grids.items[index];
    const Member *member = &piece->members.items[grid->maker];
    if (last->maker == grid->maker || last->last_reader > grid->maker ||
        !fit_one_ring(piece, last, grid))
        return false;
    int slot = member->step->input_count;
    while (member->grids[slot] != index)
        slot++;
    if (last->last_reader == grid->maker &&
        !(is_enabled(executor, LK_IN_PLACE) && can_overwrite(member->step, last->value, slot) &&
          values_are_alike(last->value, grid->value)))
        return false;
    int oldest = last->last_reader == grid->maker ? oldest_before_last(front, ring->last_grid)
                                                  : front->grids[ring->last_grid].oldest;
    return piece->rank == 1 ||
           front->members[grid->maker].ahead <= least(oldest, front->members[last->maker].ahead);
}

/* Machine code cannot stream to rows that are out of line, as a large result's are if their length
 * is odd. A copy out of a ring can. */
static bool is_better_copied(const Executor *executor, const Value *value) {
    int64_t row = value->extent[value->rank - 1];
    return value->is_result && outgrows_caches(executor, 3 * value_bytes(value)) &&
           !row_is_short(row) && row * type_size(value->type) % CACHE_LINE;
}

static void give_ring(Executor *executor, Wavefront *front, int index) {
    const Grid *grid = &front->piece.grids.items[index];
    GridRows *rows = &front->grids[index];
    const Member *maker = &front->piece.members.items[grid->maker];
    int ahead = front->members[grid->maker].ahead;
    if (grid->outlives && grid->last_reader < 0 && !has_halo(maker) &&
        (maker->step->halved || !is_better_copied(executor, grid->value)))
        return;
    /* The last to be used is the likeliest to be in the first cache. */
    for (int ring = 0; ring < front->rings.count; ring++)
        if ((rows->ring < 0 ||
             front->rings.items[ring].last_grid > front->rings.items[rows->ring].last_grid) &&
            can_reuse(executor, front, &front->rings.items[ring], index))
            rows->ring = ring;
    if (rows->ring < 0) {
        rows->ring = front->rings.count;
        PUSH(&executor->arena, front->rings,
             (Ring){index, index, .newest = ahead, .oldest = ahead});
    }
    Ring *ring = &front->rings.items[rows->ring];
    if (front->piece.grids.items[ring->last_grid].last_reader == grid->maker)
        rows->oldest_before = front->grids[ring->last_grid].oldest;
    rows->oldest = (int)least(rows->oldest, rows->oldest_before);
    ring->last_grid = index;
    ring->oldest = (int)least(ring->oldest, least(rows->oldest, ahead));
}

Wavefront *wavefront_of(Executor *executor, int first, int end) {
    Arena *arena = &executor->arena;
    Wavefront *front = NEW(arena, Wavefront);
    const Piece *piece = &front->piece;
    front->piece = piece_of(arena, executor->graph, first, end);
    front->members = NEW_ARRAY(arena, MemberRows, piece->members.count);
    front->grids = NEW_ARRAY(arena, GridRows, piece->grids.count);
    for (int i = 0; i < piece->grids.count; i++)
        front->grids[i] = (GridRows){.ring = -1, .oldest = INT32_MAX, .oldest_before = INT32_MAX};
    for (int i = piece->members.count - 1; i >= 0; i--) {
        front->members[i].code = code_for(executor, piece->members.items[i].step->binding->kernel);
        place_makers(front, i);
    }
    for (int i = 0; i < piece->grids.count; i++)
        if (piece->grids.items[i].maker >= 0)
            give_ring(executor, front, i);
    return front;
}
