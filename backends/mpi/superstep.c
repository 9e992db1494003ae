#include "backends/mpi/superstep.h"

#include "backends/mpi/local.h"

/* A superstep of several passes over memory holds two more arrays than one process would. Where
 * boxes are this large that matters, and more exchanges do not. */
enum { LARGE_BOX_CELLS = 1 << 21 };
enum { LARGEST_POINT_TABLE = 1 << 20 }; /* bytes, of a patch's or a probe's other inputs */
enum { LARGE_SHARE_BYTES = 1 << 20 };
static const double MOST_SURFACE_LEFT = 0.7;

typedef struct Planner {
    Cluster *cluster;
    const Group *group;
    int first;
    int examined; /* the steps before this one can join */
    int limit;    /* and none from this one on */
    LIST(Transfers) transfers;
    Split split; /* of the first member's domain */
    unsigned cuts;
    int64_t deepest[MAX_RANK];
} Planner;

/* Values from step `first` on are still to be made, unless they are made ahead of their group. */
static bool is_pending(const Cluster *cluster, int first, const Value *value) {
    return value->first_step >= first &&
           cluster->graph->steps.items[value->first_step].role != ROLE_BEFORE;
}

static Transfers transfers_from(Cluster *cluster, int first, const Step *step) {
    bool *is_split = NEW_ARRAY(&cluster->arena, bool, step->input_count);
    for (int slot = 0; slot < step->input_count; slot++)
        is_split[slot] =
            !is_pending(cluster, first, step->values[slot]) && value_is_split(step->values[slot]);
    return transfers_of(cluster, step, is_split);
}

Transfers transfers_for(Cluster *cluster, const Step *step) {
    return transfers_from(cluster, INT32_MAX, step);
}

/* The same cuts, for a domain that may be larger or smaller by a stagger. */
static Split stretched(Cluster *cluster, const Split *split, const int64_t *extent) {
    Split other = split_none(split->rank, extent);
    if (!split->boxes)
        return other;
    Box *boxes = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        const Box *box = &split->boxes[owner];
        for (int axis = 0; axis < split->rank && box_cells(box, split->rank); axis++) {
            boxes[owner].low[axis] = least(box->low[axis], extent[axis]);
            boxes[owner].high[axis] = box->high[axis] == split->extent[axis]
                                          ? extent[axis]
                                          : least(box->high[axis], extent[axis]);
        }
    }
    other.boxes = boxes;
    return other;
}

/* ---- Whether a step can join ---- */

/* The local backend's tiles start on a float sum's blocks only where there is one axis. */
static bool keeps_blocks(const Planner *self, const Binding *binding) {
    int rank = binding->kernel->rank;
    if (!has_float_total(binding->kernel) || !(self->cuts >> (rank - 1) & 1))
        return true;
    Split own = stretched(self->cluster, &self->split, binding->domain.high);
    Split moved = split_for_sums(self->cluster, binding, own);
    return rank == 1 && splits_are_equal(self->cluster, &own, &moved);
}

static bool member_can_join(const Planner *self, const Step *step, const Transfers *transfers) {
    Cluster *cluster = self->cluster;
    if (transfers->samples || !self->split.boxes)
        return !transfers->samples && transfers->is_replicated;
    if (!suits_cuts(step, transfers, self->cuts) || !keeps_blocks(self, step->binding))
        return false;
    for (int slot = 0; slot < step->input_count; slot++)
        if (is_pending(cluster, self->first, step->values[slot]))
            return true;
    Split wanted = split_domain(cluster, step, transfers);
    Split offered = stretched(cluster, &self->split, step->binding->domain.high);
    return splits_are_equal(cluster, &wanted, &offered);
}

/* Every rank works out all the points of a patch or a probe, and so needs its other inputs whole.
 */
static bool points_can_join(const Planner *self, const Step *step) {
    bool joins = false;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        if (is_pending(self->cluster, self->first, value))
            joins = true;
        else if (value_is_split(value) && value_bytes(value) > LARGEST_POINT_TABLE)
            return false;
    }
    return joins && (step->role == ROLE_PROBE || step->values[patched_slot(step)]->planes ==
                                                     step->values[step->count - 1]->planes);
}

static void examine_up_to(Planner *self, int end) {
    Cluster *cluster = self->cluster;
    for (; self->examined < least(end, self->limit); self->examined++) {
        const Step *step = &cluster->graph->steps.items[self->examined];
        Transfers transfers = {0};
        bool joins = true;
        if (step->role == ROLE_MEMBER) {
            transfers = transfers_from(cluster, self->first, step);
            joins = member_can_join(self, step, &transfers);
        } else if (step->role == ROLE_PATCH || step->role == ROLE_PROBE) {
            joins = points_can_join(self, step);
        }
        PUSH(&cluster->arena, self->transfers, transfers);
        self->limit = joins ? self->limit : self->examined;
    }
}

/* ---- Whether a piece fits ---- */

static int depth_of(const Piece *piece, int axis) {
    int64_t depth = 0;
    FOR_EACH (grid, piece->grids)
        depth = most(depth, most(grid->halo.low[axis], grid->halo.high[axis]));
    return (int)depth;
}

int superstep_depth(const Superstep *superstep, int axis) {
    return depth_of(&superstep->piece, axis);
}

/* Cells past the ends find an input's elements past its own, so the two need one period. */
static bool wraps_with_domain(const Planner *self, const Piece *piece, const Member *member,
                              int slot, int along) {
    const Grid *grid = &piece->grids.items[member->grids[slot]];
    const Slot *own = &member->step->binding->slots[slot];
    if (grid->maker >= 0 || !value_is_split(grid->value))
        return true;
    for (int axis = 0; axis < own->array->rank; axis++) {
        bool follows = own->reach[axis].bounded && own->reach[axis].cell_axis == along;
        if (follows != (axis == grid->axis[along]))
            return false;
        if (follows && self->cuts >> along & 1 &&
            (own->extent[axis] != piece->extent[along] ||
             !binding_stencil(member->step->binding, slot, axis, along).bounded))
            return false;
    }
    return true;
}

static bool can_cut(const Planner *self, const Piece *piece, int along) {
    FOR_EACH (grid, piece->grids) {
        const Value *value = grid->value;
        if (grid->maker >= 0 && value->rank > 1 &&
            grid->axis[along] == memory_axis(value->rank, value->planes, value->rank - 1) &&
            row_is_short(value->extent[grid->axis[along]]))
            return false;
    }
    return !piece->is_whole[along] && depth_of(piece, along) <= self->deepest[along];
}

static bool fits(const Planner *self, const Piece *piece) {
    for (int along = 0; along < piece->rank; along++) {
        if (self->cuts >> along & 1 && !can_cut(self, piece, along))
            return false;
        FOR_EACH (member, piece->members)
            for (int slot = 0; piece->wraps[along] && slot < member->step->input_count; slot++)
                if (!wraps_with_domain(self, piece, member, slot, along))
                    return false;
    }
    return true;
}

static Piece piece_with(Planner *self, int members) {
    Cluster *cluster = self->cluster;
    int end = piece_end(cluster->graph, self->group, self->first, &members);
    examine_up_to(self, end);
    return piece_of(&cluster->arena, cluster->graph, self->first, (int)least(end, self->limit));
}

/* Doubles the members until they no longer fit, and then bisects. */
static Piece longest_piece(Planner *self) {
    Piece best = piece_with(self, 1);
    for (int axis = 0; axis < best.rank; axis++)
        self->deepest[axis] =
            most(depth_of(&best, axis), split_deepest_halo(self->cluster, &self->split, axis));
    for (int too_many = 0; too_many != best.members.count + 1;) {
        int count = too_many ? (best.members.count + too_many) / 2 : 2 * best.members.count;
        Piece piece = piece_with(self, count);
        if (piece.members.count == best.members.count)
            break;
        if (fits(self, &piece))
            best = piece;
        else
            too_many = piece.members.count;
    }
    return best;
}

/* ---- The plan ---- */

/* Of the last rank's box, over its volume. */
static double surface_of(const Cluster *cluster, const Split *split) {
    Box box = split_box(split, cluster->ranks.count - 1);
    double surface = 0;
    for (int axis = 0; axis < split->rank; axis++)
        if (box_length(&box, axis) < split->extent[axis])
            surface += 1 / (double)most(box_length(&box, axis), 1);
    return surface;
}

/* Moving a large array takes time and memory, so its halos must get much smaller by it. */
static bool repays_moving(Cluster *cluster, const Value *value, const Split *split) {
    Split rows = split_by_even_rows(cluster, value->rank, value->extent);
    return value_bytes(value) / cluster->ranks.count < LARGE_SHARE_BYTES ||
           surface_of(cluster, split) < MOST_SURFACE_LEFT * surface_of(cluster, &rows);
}

/* The caller's split is into rows, which may be far from the best. */
static void redistribute_arguments(Cluster *cluster, const Step *step, const Transfers *transfers) {
    for (int slot = 0; slot < step->input_count; slot++) {
        Value *value = step->values[slot];
        if (value->storage || !transfers->inputs[slot].follows ||
            needs_cell_order(cluster, step->binding->kernel))
            continue;
        Split split = usual_split(cluster, value);
        if (split_cuts(cluster, &split) > 1 && repays_moving(cluster, value, &split))
            value_redistribute(cluster, value, &split);
    }
}

static bool wants_one_pass(const Planner *self, const Piece *piece) {
    const Cluster *cluster = self->cluster;
    return piece->members.count > 1 && self->split.boxes && !cluster->options.halo &&
           cluster->run->options.backend != LK_BACKEND_REFERENCE &&
           shape_elements(piece->extent, piece->rank) / cluster->ranks.count >= LARGE_BOX_CELLS;
}

Superstep superstep_plan(Cluster *cluster, const Group *group, int first, Transfers transfers) {
    const Step *step = &cluster->graph->steps.items[first];
    redistribute_arguments(cluster, step, &transfers);
    Planner self = {cluster,
                    group,
                    first,
                    first + 1,
                    (int)least(group->end, (int64_t)first + cluster->local->batch_steps),
                    .split = split_domain(cluster, step, &transfers)};
    self.cuts = split_cuts(cluster, &self.split);
    self.limit = keeps_blocks(&self, step->binding) ? self.limit : first + 1;
    PUSH(&cluster->arena, self.transfers, transfers);
    Piece piece = longest_piece(&self);
    bool in_one_pass = wants_one_pass(&self, &piece);
    if (in_one_pass) {
        int count = local_steps_in_one_pass(
            cluster, &(Group){first, piece.end, .ended_by = group->ended_by});
        int end = first + ranks_least(&cluster->ranks, count), members = 0;
        FOR_EACH (member, piece.members)
            members += member->step < &cluster->graph->steps.items[end];
        piece = piece_with(&self, members);
    }
    return (Superstep){piece, self.transfers.items, stretched(cluster, &self.split, piece.extent),
                       self.cuts, in_one_pass && piece.members.count > 1};
}

Box grid_box(const Piece *piece, const Grid *grid, const Box *cells) {
    if (!box_cells(cells, piece->rank))
        return (Box){0};
    Box box = value_box(grid->value);
    for (int along = 0; along < piece->rank; along++) {
        if (grid->axis[along] == NO_AXIS) /* as in a collector */
            continue;
        box.low[grid->axis[along]] = cells->low[along];
        box.high[grid->axis[along]] = cells->high[along];
    }
    return box;
}

Split superstep_split_of(Cluster *cluster, const Superstep *superstep, const Grid *grid) {
    const Piece *piece = &superstep->piece;
    const Box *domain = &piece->members.items[grid->maker].step->binding->domain;
    Split split = split_none(grid->value->rank, grid->value->extent);
    if (!superstep->split.boxes)
        return split;
    Box *boxes = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        Box cells = box_overlap(superstep->split.boxes[owner], domain, piece->rank);
        boxes[owner] = grid_box(piece, grid, &cells);
    }
    split.boxes = boxes;
    return split;
}
