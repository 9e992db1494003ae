#include "backends/mpi/share.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

static void destroy(OwnedArray *owned) {
    Share *share = (Share *)owned;
    owned_release(share->memory);
    owned_release(share->copy);
    memory_free(share);
}

/* The runtime asks before any backend runs, and when the host wants the elements. */
static lk_status refuse_to_fetch(OwnedArray *owned, Error *error) {
    const Share *share = (Share *)owned;
    if (!share->is_split || share->is_lent)
        return LK_OK;
    return error_set(error, LK_ERROR_USAGE, NOWHERE,
                     "the array is split over MPI ranks: use lk_mpi_execute() and lk_mpi_result()");
}

Share *share_new(Cluster *cluster, lk_view shape, const int64_t *starts) {
    size_t bytes = starts ? sizeof *starts * (cluster->ranks.count + 1) : 0;
    Share *share = error_need(cluster->ranks.error, memory_new(sizeof *share + bytes));
    shape.data = NULL;
    share->owned = (OwnedArray){1, shape, refuse_to_fetch, destroy};
    share->is_split = starts != NULL;
    if (starts)
        memcpy(share->starts, starts, bytes);
    return share;
}

Share *share_of_owned(OwnedArray *owned) {
    return owned && owned->destroy == destroy ? (Share *)owned : NULL;
}

Share *share_of(const Value *value) {
    return value->storage ? value->storage : share_of_owned(value->owned);
}

Spread share_spread(const Share *share) {
    Spread spread = {share->owned.view, share->is_split ? share->starts : NULL, share->own,
                     share->margin};
    if (share->copy)
        spread.whole.data = share->copy->view.data;
    return spread;
}

void share_forget_copy(Share *share) {
    owned_release(share->copy);
    share->copy = NULL;
}

/* ---- Values ---- */

Spread value_spread(const Value *value) {
    if (share_of(value))
        return share_spread(share_of(value));
    Spread spread = {value_view(value), .own = (char *)value->host};
    spread.whole.data = spread.own;
    return spread;
}

bool value_is_small(const Cluster *cluster, const Value *value) {
    return (uint64_t)value_bytes(value) <= cluster->options.small_bytes;
}

char *value_allocate_with_margin(Cluster *cluster, Value *value, const int64_t *starts,
                                 int64_t margin) {
    Share *share = value->storage = share_new(cluster, value_view(value), starts);
    int64_t bytes = value_bytes(value), row = row_bytes(&share->owned.view);
    int64_t room = round_up(margin * row, CACHE_LINE);
    if (starts)
        bytes = rows_count(rows_of_rank(starts, 0, cluster->ranks.own)) * row;
    share->memory = cluster_allocate(cluster, bytes + 2 * room);
    share->own = (char *)share->memory->view.data + room;
    share->margin = margin;
    share->owned.view.data = starts ? NULL : share->own;
    return share->own;
}

char *value_allocate(Cluster *cluster, Value *value, const int64_t *starts) {
    return value_allocate_with_margin(cluster, value, starts, 0);
}

char *value_allocate_from(Cluster *cluster, Value *value, const int64_t *starts, const Value *from,
                          bool may_take) {
    Spread source = value_spread(from);
    Share *old = from->storage;
    bool is_alike = same_starts(cluster, starts, source.starts);
    if (may_take && old && is_alike) {
        cluster_release(cluster, old->copy);
        old->copy = NULL;
        value->storage = owned_hold(&old->owned);
        return old->own;
    }
    Want want = {source, rows_of_rank(starts, value->extent[0], cluster->ranks.own),
                 value_allocate(cluster, value, starts)};
    int64_t bytes = rows_count(want.rows) * row_bytes(&source.whole);
    if (!is_alike)
        exchange_now(cluster, want);
    else if (bytes)
        memcpy(want.into, source.own, (size_t)bytes);
    return want.into;
}

void value_drop(Cluster *cluster, Value *value) {
    Share *share = value->storage;
    value->storage = NULL;
    if (share && atomic_load(&share->owned.holders) == 1) {
        cluster_release(cluster, share->memory);
        cluster_release(cluster, share->copy);
        share->memory = share->copy = NULL;
    }
    owned_release((OwnedArray *)share);
}

void value_gather(Cluster *cluster, const Value *value) {
    Share *share = share_of(value);
    if (!share || !share->is_split || share->copy)
        return;
    Spread source = share_spread(share);
    share->copy = cluster_allocate(cluster, value_bytes(value));
    exchange_now(cluster, (Want){source, {0, value->extent[0]}, share->copy->view.data});
}

void value_unsplit(Cluster *cluster, Value *value) {
    Share *share = value->storage;
    if (!share->is_split)
        return;
    value_gather(cluster, value);
    cluster_release(cluster, share->memory);
    share->memory = share->copy;
    share->copy = NULL;
    share->own = share->owned.view.data = share->memory->view.data;
    share->is_split = false;
}

bool step_consumes(const Step *step, int index, int slot) {
    int uses = 0;
    for (int i = 0; i < step->input_count; i++)
        uses += step->values[i] == step->values[slot];
    return uses == 1 && value_dies_at(step->values[slot], index);
}

void values_drop_dead(Cluster *cluster, const Step *step, int index) {
    for (int slot = 0; slot < step->count; slot++)
        if (value_dies_at(step->values[slot], index))
            value_drop(cluster, step->values[slot]);
}
