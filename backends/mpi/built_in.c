#include "backends/mpi/built_in.h"

#include <string.h>

#include "backends/mpi/collect.h"
#include "backends/reference/scan.h"
#include "backends/reference/scatter.h"
#include "base/numbers.h"
#include "ir/evaluate.h"

static void make_zeros(Cluster *cluster, Value *value) {
    Split split = usual_split(cluster, value);
    Distribution array = value_allocate(cluster, value, &split, NULL);
    memset(array.data, 0, (size_t)(box_cells(&array.room, value->rank) * type_size(value->type)));
}

/* ---- Slices, whose axes are the last of their array's ---- */

/* A plan that takes small slices of an argument, such as a table of sources, takes many. */
static Distribution source_of_slices(Cluster *cluster, const Value *whole, const Value *part) {
    enum { LARGEST_TABLE_BYTES = 16 << 20 };
    if (whole->storage || !value_is_split(whole) || !value_is_small(cluster, part) ||
        value_bytes(whole) > LARGEST_TABLE_BYTES || whole->rank > 2 || whole->holders == 0)
        return value_distribution(whole);
    value_replicate(cluster, whole);
    Distribution array = value_distribution(whole);
    array.split.boxes = NULL;
    array.room = value_box(whole);
    array.data = array.replica;
    return array;
}

static void take_slice(Cluster *cluster, const Step *step) {
    const Value *whole = step->values[0];
    Value *part = step->values[1];
    Split split = usual_split(cluster, part);
    Distribution made = value_allocate(cluster, part, &split, NULL);
    if (!value_elements(part))
        return;
    Box own = split_box(&split, cluster->ranks.own);
    Window window = own_window(&made);
    Fetch fetch = {source_of_slices(cluster, whole, part),
                   element_box(whole, step->offset),
                   {.origin = window.origin}};
    for (int axis = 0, outer = whole->rank - part->rank; axis < part->rank; axis++) {
        fetch.box.low[outer + axis] = own.low[axis];
        fetch.box.high[outer + axis] = own.high[axis];
        fetch.into.pitch[outer + axis] = window.pitch[axis];
    }
    exchange_now(cluster, &fetch);
}

static void set_slice(Cluster *cluster, const Step *step, int index) {
    const Value *old = step->values[0], *part = step->values[1];
    Split split = value_distribution(old).split;
    Distribution made =
        value_allocate_from(cluster, step->values[2], &split, old, step_consumes(step, index, 0));
    if (!value_elements(part))
        return;
    int outer = old->rank - part->rank;
    Box at = element_box(old, step->offset), own = split_box(&split, cluster->ranks.own);
    Window window = own_window(&made);
    bool is_here = box_contains(&own, &at, outer);
    if (part->rank == 0) {
        if (is_here)
            update_element(step, cluster->graph->math, window_element(&window, outer, at.low));
        return;
    }
    Fetch fetch = {value_distribution(part),
                   .into.origin = (uintptr_t)window_element(&window, outer, at.low)};
    for (int axis = 0; axis < part->rank && is_here; axis++) {
        fetch.box.low[axis] = own.low[outer + axis];
        fetch.box.high[axis] = own.high[outer + axis];
        fetch.into.pitch[axis] = window.pitch[outer + axis];
    }
    exchange_now(cluster, &fetch);
}

void built_in_read(Cluster *cluster, const Value *value, int64_t first, int64_t count, void *into) {
    Fetch fetch = {value_distribution(value),
                   .box = count == 1 ? element_box(value, first) : value_box(value)};
    Distribution dense = fetch.from;
    dense.planes = 0;
    fetch.into = window_for(&dense, &fetch.box, into);
    exchange_now(cluster, &fetch);
}

/* ---- Scans ---- */

/* Each rank takes whole blocks. Their totals are found side by side, and only the carry passes down
 * the ranks in order. */
static bool scan_split_row(Cluster *cluster, const Value *from, Value *sums) {
    Ranks *ranks = &cluster->ranks;
    int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, ranks->count + 1);
    for (int rank = 0; rank < ranks->count; rank++)
        starts[rank] =
            round_down(lk_mpi_even_rows(from->extent[0], rank, ranks->count).first, SCAN_BLOCK);
    starts[ranks->count] = from->extent[0];
    Split split = split_by_rows(cluster, 1, from->extent, starts);
    Distribution made = value_allocate(cluster, sums, &split, NULL);
    lk_mpi_rows rows;
    char *own = own_rows(cluster, &made, &rows).data;
    int64_t size = type_size(from->type), count = rows.count;
    int64_t blocks = ceiling_divide(count, SCAN_BLOCK);
    char *terms = cluster_scratch(cluster, count * size);
    Scalar *totals = NEW_ARRAY(&cluster->arena, Scalar, blocks), carry = {0};
    Fetch fetch = {value_distribution(from), .box = split.boxes[ranks->own]};
    fetch.into = window_for(&fetch.from, &fetch.box, terms);
    exchange_now(cluster, &fetch);
    for (int64_t block = 0; block < blocks; block++)
        totals[block] = scan_block_total(from->type, terms + block * SCAN_BLOCK * size,
                                         least(SCAN_BLOCK, count - block * SCAN_BLOCK));

    if (ranks->own > 0)
        MPI_Recv(&carry, 1, MPI_INT64_T, ranks->own - 1, 0, ranks->communicator, MPI_STATUS_IGNORE);
    Scalar next = carry;
    for (int64_t block = 0; block < blocks; block++)
        next = scan_carry(from->type, next, totals[block]);
    if (ranks->own + 1 < ranks->count)
        MPI_Send(&next, 1, MPI_INT64_T, ranks->own + 1, 0, ranks->communicator);
    return scan_row(from->type, terms, own, count, carry);
}

static bool scan_own_rows(Cluster *cluster, const Value *from, Value *sums) {
    Distribution terms =
        value_is_split(from) ? value_in_rows(cluster, from)->array : value_distribution(from);
    Distribution made = value_allocate(cluster, sums, &terms.split, NULL);
    lk_mpi_rows rows;
    lk_view source = own_rows(cluster, &terms, &rows);
    char *target = own_rows(cluster, &made, &rows).data;
    int64_t row = from->extent[from->rank - 1], end = shape_elements(source.shape, source.rank);
    bool fits = true;
    for (int64_t at = 0; at < end; at += row)
        fits &= scan_row(from->type, (char *)source.data + at * type_size(from->type),
                         target + at * type_size(sums->type), row, (Scalar){0});
    return fits;
}

static void scan(Cluster *cluster, const Step *step) {
    const Value *from = step->values[0];
    Value *sums = step->values[1];
    bool fits = from->rank == 1 && value_is_split(from) ? scan_split_row(cluster, from, sums)
                                                        : scan_own_rows(cluster, from, sums);
    if (sum_is_checked(sums->type) && !ranks_least(&cluster->ranks, fits))
        throw_sum_overflow(cluster->ranks.error, "scan", sums->type, step->place);
}

void built_in_run(Cluster *cluster, const Step *step, int index) {
    switch (step->kind) {
    case STEP_ZEROS: make_zeros(cluster, step->values[0]); break;
    case STEP_SCAN: scan(cluster, step); break;
    case STEP_SLICE:
    case STEP_ELEMENT: take_slice(cluster, step); break;
    case STEP_SET_SLICE:
    case STEP_UPDATE: set_slice(cluster, step, index); break;
    case STEP_KERNEL: break;
    }
}
