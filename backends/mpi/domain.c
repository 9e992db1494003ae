#include "backends/mpi/domain.h"

#include "backends/mpi/collect.h"
#include "graph/footprint.h"

enum { MOST_SLABS = 6, NARROW_FOOTPRINT = 32 };

/* The index of an array's axis at which each cell is taken to lie: as in an AxisMap. */
typedef struct Location {
    int cell_axis, times, over;
    int64_t offset;
} Location;

typedef struct Follower {
    Cluster *cluster;
    const Binding *binding;
    int slot;
    Split model;
    unsigned cuts; /* of the model */
} Follower;

int input_to_follow(const Step *step, const Transfers *transfers) {
    int best = -1;
    int64_t most_weight = -1;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        int64_t weight = 2 * value_elements(value) + !value->storage; /* the caller's stays put */
        if (transfers->inputs[slot].follows && weight > most_weight) {
            best = slot;
            most_weight = weight;
        }
    }
    return best;
}

bool suits_cuts(const Step *step, const Transfers *transfers, unsigned cuts) {
    bool suits = !(cuts & ~transfers->may_cut);
    for (int slot = 0; slot < step->input_count && cuts; slot++)
        suits &= !transfers->inputs[slot].is_large || transfers->inputs[slot].follows & cuts;
    return suits;
}

/* ---- Where cells lie in the model ---- */

static Location location_from_map(Reach reach) {
    return (Location){reach.cell_axis, reach.times, reach.over, clamped(0, reach.low, reach.high)};
}

/* Whether a cell reads so little of an axis that it can be said to lie anywhere on it. */
static bool is_narrow(const Follower *self, const Box *read, int axis) {
    return box_length(read, axis) <=
           most(NARROW_FOOTPRINT, self->model.extent[axis] / self->cluster->ranks.count);
}

static Box read_by_slice(const Follower *self, Box cells, int axis, int64_t index) {
    cells.low[axis] = index;
    cells.high[axis] = index + 1;
    return footprint_unbounded(&self->cluster->arena, self->binding, self->slot, &cells);
}

/* Looks for an axis of the slab whose first and last cells read as far apart as they are. */
static bool find_location(const Follower *self, const Box *slab, int axis, Location *location) {
    Box read = footprint_unbounded(&self->cluster->arena, self->binding, self->slot, slab);
    for (int along = 0; along < self->binding->kernel->rank; along++) {
        int64_t distance = box_length(slab, along) - 1;
        if (distance == 0 || box_length(&read, axis) <= distance)
            continue;
        Box first = read_by_slice(self, *slab, along, 0);
        Box last = read_by_slice(self, *slab, along, distance);
        *location = (Location){along, 1, 1, floor_divide(first.low[axis] + first.high[axis], 2)};
        if (is_narrow(self, &first, axis) && last.low[axis] - first.low[axis] == distance)
            return true;
    }
    *location = (Location){NO_AXIS, .offset = floor_divide(read.low[axis] + read.high[axis], 2)};
    return is_narrow(self, &read, axis);
}

/* The first cell that lies at this index or beyond. Those past an end count as lying at it. */
static int64_t first_cell_at(Location location, int64_t index, int64_t extent) {
    if (index == 0 || index == extent)
        return index ? INT64_MAX : INT64_MIN;
    if (location.cell_axis == NO_AXIS)
        return index > location.offset ? INT64_MAX : INT64_MIN;
    return -floor_divide((location.offset - index) * location.over, location.times);
}

/* Keeps those of each rank's cells that lie in its box of the model, on one axis. */
static void keep_cells(const Follower *self, Box *cells, int axis, Location location) {
    int along = (int)most(location.cell_axis, 0);
    int64_t extent = self->model.extent[axis], end = self->binding->domain.high[along];
    for (int owner = 0; owner < self->cluster->ranks.count; owner++) {
        const Box *owned = &self->model.boxes[owner];
        Box *box = &cells[owner];
        box->low[along] =
            clamped(first_cell_at(location, owned->low[axis], extent), box->low[along], end);
        box->high[along] =
            clamped(first_cell_at(location, owned->high[axis], extent), 0, box->high[along]);
    }
}

/* Each rank's cells of a slab, or null. */
static Box *follow_slab(const Follower *self, const Box *slab) {
    Cluster *cluster = self->cluster;
    Box *cells = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++)
        if (box_cells(&self->model.boxes[owner], self->model.rank))
            cells[owner] = *slab;
    for (int axis = 0; axis < self->model.rank; axis++) {
        if (!(self->cuts >> axis & 1))
            continue;
        Reach reach = self->binding->slots[self->slot].reach[axis];
        Location location = location_from_map(reach);
        bool is_mapped = reach_is_tight(reach) && reach.cell_axis != NO_AXIS;
        if (!is_mapped && !find_location(self, slab, axis, &location))
            return NULL;
        keep_cells(self, cells, axis, location);
    }
    return cells;
}

/* A small axis may choose between slabs that lie far apart, such as the two sides of a grid. */
static int slab_axis(const Follower *self) {
    bool jumps = false;
    for (int axis = 0; axis < self->model.rank; axis++)
        jumps |=
            self->cuts >> axis & 1 && !reach_is_tight(self->binding->slots[self->slot].reach[axis]);
    for (int axis = 0; jumps && axis < self->binding->kernel->rank; axis++)
        if (self->binding->domain.high[axis] > 1 && self->binding->domain.high[axis] <= MOST_SLABS)
            return axis;
    return NO_AXIS;
}

/* Null if some rank's cells would not be one box. */
static const Box *follow(const Follower *self) {
    const Box *domain = &self->binding->domain;
    int axis = slab_axis(self), rank = self->binding->kernel->rank;
    if (axis == NO_AXIS)
        return follow_slab(self, domain);
    Box *boxes = NEW_ARRAY(&self->cluster->arena, Box, self->cluster->ranks.count), slab = *domain;
    for (; slab.low[axis] < domain->high[axis]; slab.low[axis]++) {
        slab.high[axis] = slab.low[axis] + 1;
        const Box *cells = follow_slab(self, &slab);
        if (!cells)
            return NULL;
        for (int owner = 0; owner < self->cluster->ranks.count; owner++) {
            int64_t total = box_cells(&boxes[owner], rank) + box_cells(&cells[owner], rank);
            boxes[owner] = box_around(boxes[owner], &cells[owner], rank);
            if (box_cells(&boxes[owner], rank) != total)
                return NULL;
        }
    }
    return boxes;
}

/* ---- The choice ---- */

Split split_for_sums(Cluster *cluster, const Binding *binding, Split split) {
    if (!kernel_collects(binding->kernel))
        return split;
    Box *boxes =
        arena_copy(&cluster->arena, split.boxes, sizeof(Box) * (size_t)cluster->ranks.count);
    for (Box *box = boxes; box < boxes + cluster->ranks.count; box++) {
        for (int axis = 0; axis < split.rank && box_cells(box, split.rank); axis++) {
            box->low[axis] = nearest_cut(binding, axis, box->low[axis]);
            box->high[axis] = nearest_cut(binding, axis, box->high[axis]);
        }
    }
    split.boxes = boxes;
    return split;
}

Split split_domain(Cluster *cluster, const Step *step, const Transfers *transfers) {
    const Binding *binding = step->binding;
    Split split = split_none(binding->kernel->rank, binding->domain.high);
    if (transfers->is_replicated)
        return split;
    int slot = input_to_follow(step, transfers);
    bool follows = slot >= 0;
    if (follows) {
        Split model = value_distribution(step->values[slot]).split;
        Follower follower = {cluster, binding, slot, model, split_cuts(cluster, &model)};
        split.boxes = follow(&follower);
        unsigned cuts = split_cuts(cluster, &split);
        follows = split.boxes && (cuts || !follower.cuts) && suits_cuts(step, transfers, cuts) &&
                  (!needs_cell_order(cluster, binding->kernel) || split_starts(cluster, &split));
    }
    if (!follows)
        split = split_evenly(cluster, split.rank, binding->domain.high, transfers->can_cut);
    return split_for_sums(cluster, binding, split);
}
