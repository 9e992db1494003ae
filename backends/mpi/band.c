#include "backends/mpi/band.h"

#include "graph/footprint.h"

enum { MOST_BANDS = 1 + 2 * MAX_RANK };
enum { MOST_SLACK = 6 }; /* cells; a coarser or staggered input is cut a little off the domain */

typedef LIST(Fetch) FetchList;

typedef struct Band {
    Cluster *cluster;
    const Superstep *superstep;
    Box owned;
    Box *cells;  /* by member */
    Box *needed; /* by grid, of the inputs that are fetched */
    LocalWork work;
} Band;

Box member_cells(const Superstep *superstep, const Member *member, const Box *owned) {
    const Piece *piece = &superstep->piece;
    Box cells = member->step->binding->domain;
    if (!box_cells(owned, piece->rank))
        return (Box){0};
    for (int axis = 0; axis < piece->rank; axis++) {
        if (!(superstep->cuts >> axis & 1))
            continue;
        int64_t low = owned->low[axis] - member->halo.low[axis];
        int64_t high = owned->high[axis] + member->halo.high[axis];
        cells.low[axis] = piece->wraps[axis] ? low : most(low, 0);
        cells.high[axis] = piece->wraps[axis] ? high : least(high, cells.high[axis]);
    }
    return cells;
}

/* ---- What a band reads ---- */

static bool is_fetched(const Grid *grid) {
    return grid->maker < 0 && value_is_split(grid->value) &&
           !value_distribution(grid->value).replica;
}

static bool passes_ends(const Box *box, const Value *value, int axis) {
    return box->low[axis] < 0 || box->high[axis] > value->extent[axis];
}

static void take_whole_axis(Box *box, const Value *value, int axis) {
    box->low[axis] = 0;
    box->high[axis] = value->extent[axis];
}

/* Elements are held past an end only along a cut. The interpreter, which explains a fault, finds
 * them there only on axis 0. */
static Box read_box(const Band *band, const Step *step, int slot, const Box *cells) {
    const Value *value = step->values[slot];
    Box box = footprint_of(&band->cluster->arena, step->binding, slot, cells);
    for (int axis = 0; axis < value->rank && box_cells(&box, value->rank); axis++)
        if (passes_ends(&box, value, axis) &&
            (!(band->superstep->cuts >> step->binding->slots[slot].reach[axis].cell_axis & 1) ||
             (axis > 0 && band->cluster->backend.replaying)))
            take_whole_axis(&box, value, axis);
    return box;
}

static void round_out(Box *box, const Value *value) {
    int inner = memory_axis(value->rank, value->planes, value->rank - 1);
    for (int axis = 0; axis < value->rank && box_cells(box, value->rank); axis++)
        if (box_length(box, axis) >= value->extent[axis] ||
            (axis == inner && value->rank > 1 && row_is_short(value->extent[axis])))
            take_whole_axis(box, value, axis);
}

static Band band_new(Cluster *cluster, const Superstep *superstep, Box owned) {
    const Piece *piece = &superstep->piece;
    Band band = {cluster,
                 superstep,
                 owned,
                 NEW_ARRAY(&cluster->arena, Box, piece->members.count),
                 NEW_ARRAY(&cluster->arena, Box, piece->grids.count),
                 .work.backend = cluster->local};
    for (int i = 0; i < piece->members.count; i++) {
        const Member *member = &piece->members.items[i];
        band.cells[i] = member_cells(superstep, member, &owned);
        for (int slot = 0; slot < member->step->input_count; slot++) {
            int grid = member->grids[slot];
            if (!is_fetched(&piece->grids.items[grid]) ||
                member_transfers(superstep, member)->inputs[slot].transfer == TRANSFER_UNREAD)
                continue;
            Box box = read_box(&band, member->step, slot, &band.cells[i]);
            band.needed[grid] =
                box_around(band.needed[grid], &box, member->step->values[slot]->rank);
        }
    }
    for (int grid = 0; grid < piece->grids.count; grid++)
        round_out(&band.needed[grid], piece->grids.items[grid].value);
    return band;
}

/* Whether all that it reads is this rank's own, or with `in_margins` can be put beside that. */
static bool reads_in_place(const Band *band, bool in_margins) {
    const Piece *piece = &band->superstep->piece;
    for (int grid = 0; grid < piece->grids.count; grid++) {
        if (!is_fetched(&piece->grids.items[grid]))
            continue;
        Distribution array = value_distribution(piece->grids.items[grid].value);
        Box held = in_margins ? array.room : split_box(&array.split, band->cluster->ranks.own);
        if (!box_contains(&held, &band->needed[grid], array.split.rank))
            return false;
    }
    return true;
}

/* ---- Its work ---- */

static Value *fetch_input(const Band *band, int grid, bool uses_margins, FetchList *fetches) {
    Cluster *cluster = band->cluster;
    const Value *value = band->superstep->piece.grids.items[grid].value;
    const Box *needed = &band->needed[grid];
    Fetch fetch = {.from = value_distribution(value)};
    Box own = split_box(&fetch.from.split, cluster->ranks.own), room = fetch.from.room;
    const char *data = fetch.from.data;
    if (!box_contains(&own, needed, value->rank)) {
        if (!uses_margins || !box_contains(&room, needed, value->rank)) {
            room = *needed;
            data =
                cluster_scratch(cluster, box_cells(needed, value->rank) * type_size(value->type));
        }
        fetch.box = *needed;
        fetch.into = window_for(&fetch.from, &room, data);
    }
    PUSH(&cluster->arena, *fetches, fetch);
    return box_cells(needed, value->rank) ? local_value(cluster, value, needed, &room, data)
                                          : local_nothing(cluster, value);
}

static Value *place_output(const Band *band, const Grid *grid) {
    Box box = grid_box(&band->superstep->piece, grid, &band->cells[grid->maker]);
    if (!box_cells(&box, grid->value->rank))
        return local_nothing(band->cluster, grid->value);
    if (!grid->value->storage)
        return local_value(band->cluster, grid->value, &box, NULL, NULL);
    Distribution array = value_distribution(grid->value);
    return local_value(band->cluster, grid->value, &box, &array.room, array.data);
}

static void add_work(Band *band, MemberState *members, bool uses_margins, FetchList *fetches) {
    Cluster *cluster = band->cluster;
    const Superstep *superstep = band->superstep;
    const Piece *piece = &superstep->piece;
    Value **locals = NEW_ARRAY(&cluster->arena, Value *, piece->grids.count);
    for (int i = 0; i < piece->grids.count; i++) {
        const Grid *grid = &piece->grids.items[i];
        locals[i] = grid->maker >= 0   ? place_output(band, grid)
                    : is_fetched(grid) ? fetch_input(band, i, uses_margins, fetches)
                                       : local_replica(cluster, grid->value);
    }
    for (int i = 0; i < piece->members.count; i++) {
        const Member *member = &piece->members.items[i];
        if (!box_cells(&band->cells[i], piece->rank))
            continue;
        Value **values = NEW_ARRAY(&cluster->arena, Value *, member->step->count);
        for (int slot = 0; slot < member->step->count; slot++)
            values[slot] = member->grids[slot] < 0 ? NULL : locals[member->grids[slot]];
        Part part = {band->cells[i],
                     superstep->cuts,
                     box_overlap(band->owned, &band->cells[i], piece->rank),
                     superstep->in_one_pass,
                     &members[i],
                     .finish = members[i].sets.count ? points_apply : NULL};
        local_add_step(cluster, &band->work, member->step, values, &part);
    }
}

/* ---- A rank's bands ---- */

static bool reads_round_ends(const Band *band) {
    const Piece *piece = &band->superstep->piece;
    for (int grid = 0; grid < piece->grids.count; grid++)
        for (int axis = 0; axis < piece->grids.items[grid].value->rank; axis++)
            if (passes_ends(&band->needed[grid], piece->grids.items[grid].value, axis))
                return true;
    return false;
}

static Box interior_of(const Band *whole, int slack) {
    const Superstep *superstep = whole->superstep;
    const Piece *piece = &superstep->piece;
    bool wraps = reads_round_ends(whole), has_blocks = false;
    FOR_EACH (member, piece->members)
        has_blocks |= has_float_total(member->step->binding->kernel);
    Box box = whole->owned;
    for (int axis = 0; axis < piece->rank; axis++) {
        if (!(superstep->cuts >> axis & 1))
            continue;
        int64_t depth = most(superstep_depth(superstep, axis), 1) + slack;
        int64_t unit = has_blocks && axis == piece->rank - 1 ? SUM_BLOCK : 1;
        if (wraps || box.low[axis] > 0)
            box.low[axis] = round_up(box.low[axis] + depth, unit);
        if (wraps || box.high[axis] < piece->extent[axis])
            box.high[axis] = round_down(box.high[axis] - depth, unit);
    }
    return box;
}

/* The first band is the interior, or else the whole box. Returns whether it is the interior. */
static bool cut_into_bands(Cluster *cluster, const Superstep *superstep, Band *bands, int *count) {
    const Piece *piece = &superstep->piece;
    Box rest = split_box(&superstep->split, cluster->ranks.own);
    bands[0] = band_new(cluster, superstep, rest);
    bool wants_interior = !reads_in_place(&bands[0], !cluster->overlaps) &&
                          !needs_cell_order(cluster, piece->members.items[0].step->binding->kernel);
    bool has_interior = false;
    Box box = {0};
    for (int slack = 0; wants_interior && !has_interior && slack <= MOST_SLACK; slack += 2) {
        box = interior_of(&bands[0], slack);
        Band interior = band_new(cluster, superstep, box);
        has_interior = box_cells(&box, piece->rank) && reads_in_place(&interior, false);
        bands[0] = has_interior ? interior : bands[0];
    }
    *count = 1;
    for (int axis = 0; axis < piece->rank; axis++) {
        if (!(superstep->cuts >> axis & 1))
            continue;
        Box below = rest, above = rest;
        below.high[axis] = rest.low[axis] = box.low[axis];
        above.low[axis] = rest.high[axis] = box.high[axis];
        bands[(*count)++] = band_new(cluster, superstep, has_interior ? below : (Box){0});
        bands[(*count)++] = band_new(cluster, superstep, has_interior ? above : (Box){0});
    }
    return has_interior;
}

lk_status bands_run(Cluster *cluster, const Superstep *superstep, MemberState *members) {
    Band bands[MOST_BANDS];
    FetchList fetches = {0};
    int count = 0, calls = superstep->piece.members.count;
    bool has_interior = cut_into_bands(cluster, superstep, bands, &count);
    for (int i = 0; i < count; i++)
        add_work(&bands[i], members, !has_interior, &fetches);

    lk_mpi_report *traffic = &cluster->ranks.traffic;
    if (exchange_start(cluster, fetches.items, fetches.count))
        traffic->deepest_steps = (int)most(traffic->deepest_steps, calls);
    lk_status status = has_interior ? local_run(cluster, &bands[0].work) : LK_OK;
    exchange_finish(cluster);
    for (int i = has_interior; i < count && !status; i++)
        status = local_run(cluster, &bands[i].work);
    local_take_lists(&bands[0].work, &members[0].partials);
    return status;
}
