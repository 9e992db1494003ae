#include "backends/mpi/split.h"

#include <math.h>
#include <string.h>

/* A halo of depth D repeats up to 3 D rows in each step, which this holds to an eighth of a box.
 * Past the deepest, the exchanges that are saved no longer matter. */
enum { ROWS_FOR_EACH_HALO_ROW = 24, DEEPEST_HALO = 96 };
/* In a small box an exchange costs more than that: about as much as this many cells. A depth of D
 * then costs each step D rows and 1/D of an exchange, which is least where the two are equal. */
enum { CELLS_OF_EXCHANGE = 1 << 16, FEWEST_ROWS_FOR_EACH_HALO_ROW = 4 };
/* An earlier axis is cut for as long as its slabs stay thick, since they then lie in few pieces of
 * memory. They must be very thick if another axis is far longer. Vectors go along the last axis,
 * which therefore counts as shorter. */
enum { THICK_SLAB = 32, VERY_THICK_SLAB = 256, FAR_LONGER = 8, LAST_AXIS_HANDICAP = 4 };

lk_mpi_rows lk_mpi_even_rows(int64_t total, int rank, int ranks) {
    if (rank < 0 || rank >= ranks)
        return (lk_mpi_rows){total, 0, total, true};
    int64_t first = total * rank / ranks;
    return (lk_mpi_rows){first, total * (rank + 1) / ranks - first, total, true};
}

Split split_none(int rank, const int64_t *extent) {
    Split split = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        split.extent[axis] = extent[axis];
    return split;
}

Box split_box(const Split *split, int owner) {
    Box whole = {0};
    memcpy(whole.high, split->extent, sizeof whole.high);
    return split->boxes ? split->boxes[owner] : whole;
}

Split split_by_rows(Cluster *cluster, int rank, const int64_t *extent, const int64_t *starts) {
    Split split = split_none(rank, extent);
    Box *boxes = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        boxes[owner] = split_box(&split, owner);
        boxes[owner].low[0] = starts[owner];
        boxes[owner].high[0] = starts[owner + 1];
    }
    split.boxes = boxes;
    return split;
}

Split split_by_even_rows(Cluster *cluster, int rank, const int64_t *extent) {
    return split_evenly(cluster, rank, extent, 1);
}

unsigned axes_that_may_be_cut(int rank, const int64_t *extent) {
    return (1U << (rank - (rank > 1 && row_is_short(extent[rank - 1])))) - 1;
}

static int axis_to_cut(const Split *split, unsigned axes, const int *parts, int factor) {
    double lengths[MAX_RANK] = {0};
    int longest = 0;
    for (int axis = 0; axis < split->rank; axis++) {
        int divisor = parts[axis] * (axis == split->rank - 1 ? LAST_AXIS_HANDICAP : 1);
        lengths[axis] = axes >> axis & 1 ? (double)split->extent[axis] / divisor : -1;
        longest = lengths[axis] > lengths[longest] ? axis : longest;
    }
    for (int axis = 0; axis < longest; axis++)
        if (lengths[axis] / factor >=
            (lengths[longest] < FAR_LONGER * lengths[axis] ? THICK_SLAB : VERY_THICK_SLAB))
            return axis;
    return longest;
}

static int largest_prime_factor(int number) {
    for (int factor = 2; factor * factor <= number; factor++)
        while (number % factor == 0 && number > factor)
            number /= factor;
    return number;
}

Split split_evenly(Cluster *cluster, int rank, const int64_t *extent, unsigned axes) {
    Split split = split_none(rank, extent);
    int parts[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        parts[axis] = 1;
    for (int left = cluster->ranks.count; left > 1;) {
        int factor = largest_prime_factor(left);
        parts[axis_to_cut(&split, axes, parts, factor)] *= factor;
        left /= factor;
    }
    Box *boxes = NEW_ARRAY(&cluster->arena, Box, cluster->ranks.count);
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        for (int axis = rank - 1, rest = owner; axis >= 0; rest /= parts[axis--]) {
            lk_mpi_rows rows = lk_mpi_even_rows(extent[axis], rest % parts[axis], parts[axis]);
            boxes[owner].low[axis] = rows.first;
            boxes[owner].high[axis] = rows.first + rows.count;
        }
    }
    split.boxes = boxes;
    return split;
}

unsigned split_cuts(const Cluster *cluster, const Split *split) {
    unsigned cuts = 0;
    for (int owner = 0; split->boxes && owner < cluster->ranks.count; owner++) {
        const Box *box = &split->boxes[owner];
        for (int axis = 0; axis < split->rank && box_cells(box, split->rank); axis++)
            cuts |= (unsigned)(box_length(box, axis) < split->extent[axis]) << axis;
    }
    return cuts;
}

int64_t *split_starts(Cluster *cluster, const Split *split) {
    if (!split->boxes || split_cuts(cluster, split) > 1)
        return NULL;
    int ranks = cluster->ranks.count;
    int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, ranks + 1);
    for (int owner = 0; owner < ranks; owner++) {
        const Box *box = &split->boxes[owner];
        bool follows = box->low[0] == starts[owner];
        for (int axis = 1; axis < split->rank; axis++)
            follows &= box_length(box, axis) == split->extent[axis];
        if (!follows && box_cells(box, split->rank))
            return NULL;
        starts[owner + 1] = follows ? most(box->high[0], starts[owner]) : starts[owner];
    }
    return starts[ranks] == split->extent[0] ? starts : NULL;
}

bool splits_are_equal(const Cluster *cluster, const Split *a, const Split *b) {
    bool are_equal = !a->boxes == !b->boxes;
    for (int owner = 0; are_equal && a->boxes && owner < cluster->ranks.count; owner++)
        are_equal = boxes_are_equal(&a->boxes[owner], &b->boxes[owner], a->rank);
    return are_equal;
}

int64_t split_deepest_halo(const Cluster *cluster, const Split *split, int axis) {
    if (cluster->options.halo)
        return least(cluster->options.halo, split->extent[axis] / 4);
    int64_t total = 0, count = 0;
    for (int owner = 0; owner < cluster->ranks.count; owner++) {
        Box box = split_box(split, owner);
        total += box_cells(&box, split->rank) ? box_length(&box, axis) : 0;
        count += box_cells(&box, split->rank) > 0;
    }
    int64_t length = total / most(count, 1);
    int64_t row = shape_elements(split->extent, split->rank) / most(total, 1);
    int64_t balanced = (int64_t)sqrt((double)CELLS_OF_EXCHANGE / (double)most(row, 1));
    return least(DEEPEST_HALO, most(length / ROWS_FOR_EACH_HALO_ROW,
                                    least(length / FEWEST_ROWS_FOR_EACH_HALO_ROW, balanced)));
}
