#include "backends/mpi/exchange.h"

#include <string.h>

#include "base/numbers.h"

/* ---- Rows ---- */

Rows rows_shared(Rows a, Rows b) {
    Rows shared = {most(a.first, b.first), least(a.end, b.end)};
    return shared.first < shared.end ? shared : (Rows){0};
}

bool rows_contain(Rows outer, Rows inner) {
    return outer.first <= inner.first && inner.end <= outer.end;
}

int64_t row_bytes(const lk_view *array) {
    return shape_elements(array->shape + 1, array->rank - 1) * type_size(array->type);
}

Rows rows_of_rank(const int64_t *starts, int64_t extent, int rank) {
    return starts ? (Rows){starts[rank], starts[rank + 1]} : (Rows){0, extent};
}

int rank_of_row(const int64_t *starts, int ranks, int64_t row) {
    int low = 0, high = ranks - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (starts[middle + 1] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

lk_mpi_rows lk_mpi_even_rows(int64_t total, int rank, int ranks) {
    if (rank < 0 || rank >= ranks)
        return (lk_mpi_rows){total, 0, total, true};
    int64_t first = total * rank / ranks;
    return (lk_mpi_rows){first, total * (rank + 1) / ranks - first, total, true};
}

int64_t *even_starts(Cluster *cluster, int64_t extent) {
    int ranks = cluster->ranks.count;
    int64_t *starts = NEW_ARRAY(&cluster->arena, int64_t, ranks + 1);
    for (int rank = 0; rank <= ranks; rank++)
        starts[rank] = lk_mpi_even_rows(extent, rank, ranks).first;
    return starts;
}

bool same_starts(const Cluster *cluster, const int64_t *a, const int64_t *b) {
    return a == b || (a && b && memcmp(a, b, sizeof *a * (cluster->ranks.count + 1)) == 0);
}

char *spread_rows(const Cluster *cluster, const Spread *spread, Rows rows) {
    const lk_view *whole = &spread->whole;
    Rows held =
        rows_of_rank(whole->data ? NULL : spread->starts, whole->shape[0], cluster->ranks.own);
    char *data = whole->data ? whole->data : spread->own;
    return data && rows_contain(held, rows) ? data + (rows.first - held.first) * row_bytes(whole)
                                            : NULL;
}

char *spread_room(const Cluster *cluster, const Spread *spread, Rows rows) {
    Rows own = rows_of_rank(spread->starts, spread->whole.shape[0], cluster->ranks.own);
    Rows room = {own.first - spread->margin, own.end + spread->margin};
    return spread->own && rows_contain(room, rows)
               ? spread->own + (rows.first - own.first) * row_bytes(&spread->whole)
               : NULL;
}

/* ---- Messages ---- */

/* MPI counts in ints, which hold any extent but not every row's bytes. */
static MPI_Datatype row_type(const lk_view *array) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(type_size(array->type), MPI_BYTE, &type);
    for (int axis = array->rank - 1; axis > 0; axis--) {
        MPI_Datatype inner = type;
        MPI_Type_contiguous((int)array->shape[axis], inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

typedef struct Transfer {
    Ranks *ranks;
    Exchange *exchange;
    const Want *want;
    MPI_Datatype row;
} Transfer;

/* Does this rank's side of moving what `wanter` wants of `owner`'s rows. Both sides go through the
 * pieces in the same order, so the messages need no tags. */
static void transfer(const Transfer *self, int owner, int wanter, Rows wanted) {
    Ranks *ranks = self->ranks;
    const Spread *from = &self->want->from;
    int64_t extent = from->whole.shape[0], bytes = row_bytes(&from->whole);
    Rows owned = rows_of_rank(from->starts, extent, owner);
    for (int64_t shift = round_down(wanted.first, extent); shift < wanted.end; shift += extent) {
        Rows piece = rows_shared(owned, (Rows){wanted.first - shift, wanted.end - shift});
        int count = (int)rows_count(piece);
        if (count == 0)
            continue;
        int64_t source = (piece.first - owned.first) * bytes;
        int64_t target = (piece.first + shift - wanted.first) * bytes;
        if (owner == wanter) {
            if (self->want->into + target != from->own + source)
                memcpy(self->want->into + target, from->own + source, (size_t)(count * bytes));
        } else if (wanter == ranks->own) {
            MPI_Irecv(self->want->into + target, count, self->row, owner, 0, ranks->communicator,
                      &self->exchange->requests[self->exchange->count++]);
        } else {
            MPI_Isend(from->own + source, count, self->row, wanter, 0, ranks->communicator,
                      &self->exchange->requests[self->exchange->count++]);
            ranks->traffic.messages++;
            ranks->traffic.bytes += (uint64_t)(count * bytes);
        }
    }
}

Exchange exchange_start(Cluster *cluster, const Want *wants, int count) {
    enum { MESSAGES_FOR_A_PAIR = 4 }; /* a piece on each side of the array's end, in and out */
    Ranks *ranks = &cluster->ranks;
    if (count == 0)
        return (Exchange){0};
    Exchange exchange = {.requests = NEW_ARRAY(&cluster->arena, MPI_Request,
                                               MESSAGES_FOR_A_PAIR * count * ranks->count)};
    Rows *wanted = NEW_ARRAY(&cluster->arena, Rows, count * ranks->count);
    for (int i = 0; i < count; i++)
        wanted[ranks->own * count + i] = wants[i].rows;
    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, wanted, 2 * count,
                                  MPI_INT64_T, ranks->communicator));
    ranks->traffic.exchanges++;

    for (int i = 0; i < count; i++) {
        if (view_bytes(&wants[i].from.whole) == 0)
            continue;
        Transfer self = {ranks, &exchange, &wants[i], row_type(&wants[i].from.whole)};
        for (int other = 0; other < ranks->count && wants[i].from.starts; other++) {
            if (other == ranks->own)
                continue;
            transfer(&self, other, ranks->own, wants[i].rows);
            transfer(&self, ranks->own, other, wanted[other * count + i]);
        }
        transfer(&self, ranks->own, ranks->own, wants[i].rows);
        MPI_Type_free(&self.row);
    }
    return exchange;
}

void exchange_finish(Cluster *cluster, Exchange exchange) {
    double start = MPI_Wtime();
    MPI_Waitall(exchange.count, exchange.requests, MPI_STATUSES_IGNORE);
    cluster->ranks.traffic.wait_ms += 1e3 * (MPI_Wtime() - start);
}

void exchange_now(Cluster *cluster, Want want) {
    exchange_finish(cluster, exchange_start(cluster, &want, 1));
}
