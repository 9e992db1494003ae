#include "backends/mpi/built_in.h"

#include <string.h>

#include "backends/mpi/share.h"
#include "backends/reference/scan.h"
#include "backends/reference/scatter.h"
#include "base/numbers.h"

static const int64_t *usual_starts(Cluster *cluster, const Value *value) {
    return value_is_small(cluster, value) ? NULL : even_starts(cluster, value->extent[0]);
}

static Rows own_rows(const Cluster *cluster, const Value *value) {
    return rows_of_rank(value_spread(value).starts, value->extent[0], cluster->ranks.own);
}

static int64_t own_elements(const Cluster *cluster, const Value *value) {
    return rows_count(own_rows(cluster, value)) *
           shape_elements(value->extent + 1, value->rank - 1);
}

static void make_zeros(Cluster *cluster, Value *value) {
    char *own = value_allocate(cluster, value, usual_starts(cluster, value));
    memset(own, 0, (size_t)(own_elements(cluster, value) * type_size(value->type)));
}

/* ---- Slices, each of which lies within one row, and so on one rank ---- */

/* The elements from `offset` on as an array of their own, which is not empty. */
static Spread slice_of(Cluster *cluster, const Value *value, int64_t offset, lk_view shape) {
    Spread spread = value_spread(value), slice = {.whole = shape};
    int64_t row = offset * type_size(value->type) / row_bytes(&spread.whole);
    Rows own = own_rows(cluster, value);
    if (rows_contain(own, (Rows){row, row + 1}))
        slice.own =
            spread.own + (offset * type_size(value->type) - own.first * row_bytes(&spread.whole));
    if (spread.starts) {
        int ranks = cluster->ranks.count;
        int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, ranks + 1);
        for (int rank = rank_of_row(spread.starts, ranks, row) + 1; rank <= ranks; rank++)
            starts[rank] = shape.shape[0];
        slice.starts = starts;
    }
    return slice;
}

/* Only a split array needs the other ranks. */
static void fetch(Cluster *cluster, Want want) {
    int64_t bytes = row_bytes(&want.from.whole);
    if (want.from.starts)
        exchange_now(cluster, want);
    else if (rows_count(want.rows) && want.from.own && bytes)
        memcpy(want.into, want.from.own + want.rows.first * bytes,
               (size_t)(rows_count(want.rows) * bytes));
}

static void take_slice(Cluster *cluster, const Step *step) {
    Value *part = step->values[1];
    char *own = value_allocate(cluster, part, usual_starts(cluster, part));
    if (value_elements(part))
        fetch(cluster, (Want){slice_of(cluster, step->values[0], step->offset, value_view(part)),
                              own_rows(cluster, part), own});
}

static void set_slice(Cluster *cluster, const Step *step, int index) {
    const Value *old = step->values[0];
    Value *made = step->values[2];
    value_allocate_from(cluster, made, value_spread(old).starts, old,
                        step_consumes(step, index, 0));
    Spread part = value_spread(step->values[1]);
    if (part.whole.rank == 0)
        part.whole = (lk_view){made->type, 1, {1}, NULL};
    if (view_bytes(&part.whole) == 0)
        return;
    char *into = slice_of(cluster, made, step->offset, part.whole).own;
    fetch(cluster, (Want){part, {0, into ? part.whole.shape[0] : 0}, into});
}

void built_in_read(Cluster *cluster, const Value *value, int64_t first, int64_t count, void *into) {
    Spread spread = value_spread(value);
    if (!spread.starts)
        memcpy(into, spread.own + first * type_size(value->type),
               (size_t)(count * type_size(value->type)));
    else if (count == value_elements(value))
        exchange_now(cluster, (Want){spread, {0, value->extent[0]}, into});
    else
        exchange_now(cluster, (Want){slice_of(cluster, value, first,
                                              (lk_view){value->type, 1, {count}, NULL}),
                                     {0, count},
                                     into});
}

/* ---- Scans ---- */

/* Each rank takes whole blocks. Their totals are found side by side, and only the carry passes down
 * the ranks in order. */
static bool scan_split_row(Cluster *cluster, const Value *from, Value *sums) {
    Ranks *ranks = &cluster->ranks;
    int64_t *starts = even_starts(cluster, from->extent[0]), size = type_size(from->type);
    for (int rank = 0; rank < ranks->count; rank++)
        starts[rank] = round_down(starts[rank], SCAN_BLOCK);
    char *own = value_allocate(cluster, sums, starts);
    int64_t count = own_elements(cluster, sums), blocks = ceiling_divide(count, SCAN_BLOCK);
    char *terms = cluster_scratch(cluster, count * size);
    Scalar *totals = NEW_ARRAY(&cluster->arena, Scalar, blocks), carry = {0};
    exchange_now(cluster, (Want){value_spread(from), own_rows(cluster, sums), terms});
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
    Spread spread = value_spread(from);
    char *own = value_allocate(cluster, sums, spread.starts);
    int64_t row = from->extent[from->rank - 1];
    bool fits = true;
    for (int64_t at = 0, end = own_elements(cluster, sums); at < end; at += row)
        fits &= scan_row(from->type, spread.own + at * type_size(from->type),
                         own + at * type_size(sums->type), row, (Scalar){0});
    return fits;
}

static void scan(Cluster *cluster, const Step *step) {
    const Value *from = step->values[0];
    Value *sums = step->values[1];
    bool fits = from->rank == 1 && value_spread(from).starts ? scan_split_row(cluster, from, sums)
                                                             : scan_own_rows(cluster, from, sums);
    if (sum_is_checked(sums->type) && !ranks_least(&cluster->ranks, fits))
        throw_sum_overflow(cluster->ranks.error, "scan", sums->type, step->place);
}

void built_in_run(Cluster *cluster, const Step *step, int index) {
    switch (step->kind) {
    case STEP_ZEROS: make_zeros(cluster, step->values[0]); break;
    case STEP_SCAN: scan(cluster, step); break;
    case STEP_SLICE: take_slice(cluster, step); break;
    case STEP_SET_SLICE: set_slice(cluster, step, index); break;
    case STEP_KERNEL:
    case STEP_UPDATE:
    case STEP_ELEMENT: break; /* which it does not take */
    }
}
