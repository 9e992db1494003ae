#include "backends/mpi/shard.h"

#include <string.h>

#include "base/memory.h"

/* A margin serves a wide stencil, unless that would make a thin box much larger. */
enum { USUAL_MARGIN = 8, ROWS_FOR_EACH_MARGIN_ROW = 6 };

static void destroy(OwnedArray *owned) {
    Shard *shard = (Shard *)owned;
    owned_release(shard->memory);
    owned_release(shard->replica);
    memory_free(shard);
}

/* The runtime asks before any backend runs, and when the host wants the elements. */
static lk_status refuse_to_fetch(OwnedArray *owned, Error *error) {
    const Shard *shard = (Shard *)owned;
    if (!shard->array.split.boxes || shard->is_lent)
        return LK_OK;
    return error_set(error, LK_ERROR_USAGE, NOWHERE,
                     "the array is split over MPI ranks: use lk_mpi_execute() and lk_mpi_result()");
}

Shard *shard_new(Cluster *cluster, Type type, const Split *split) {
    size_t bytes = split->boxes ? sizeof(Box) * (size_t)cluster->ranks.count : 0;
    Shard *shard = error_need(cluster->ranks.error, memory_new(sizeof *shard + bytes));
    Value like = value_new(type, split->rank, split->extent);
    shard->owned = (OwnedArray){1, value_view(&like), refuse_to_fetch, .destroy = destroy};
    shard->array =
        (Distribution){type, .split = *split, .room = split_box(split, cluster->ranks.own)};
    if (split->boxes)
        shard->array.split.boxes = memcpy(shard->boxes, split->boxes, bytes);
    return shard;
}

Shard *shard_of_owned(OwnedArray *owned) {
    return owned && owned->destroy == destroy ? (Shard *)owned : NULL;
}

static Shard *shard_of(const Value *value) {
    return value->storage ? value->storage : shard_of_owned(value->owned);
}

void shard_forget_replica(Shard *shard) {
    if (shard->replica)
        shard->array.replica = NULL;
    owned_release(shard->replica);
    shard->replica = NULL;
}

void shard_release(Cluster *cluster, Shard *shard) {
    if (shard && atomic_load(&shard->owned.holders) == 1) {
        cluster_release(cluster, shard->memory);
        cluster_release(cluster, shard->replica);
        shard->memory = shard->replica = NULL;
    }
    owned_release((OwnedArray *)shard);
}

static void give_memory(Cluster *cluster, Shard *shard) {
    Distribution *array = &shard->array;
    shard->memory =
        cluster_allocate(cluster, capped_product(box_cells(&array->room, array->split.rank),
                                                 type_size(array->type)));
    array->data = shard->memory->view.data;
    if (!array->split.boxes)
        shard->owned.view.data = array->replica = array->data;
}

static void fill(Cluster *cluster, const Distribution *to, const Distribution *from) {
    Fetch fetch = {*from, split_box(&to->split, cluster->ranks.own), own_window(to)};
    if (splits_are_equal(cluster, &to->split, &from->split))
        fetch.from.split.boxes = NULL; /* so that no other rank is asked */
    exchange_now(cluster, &fetch);
}

lk_view own_rows(Cluster *cluster, const Distribution *array, lk_mpi_rows *rows) {
    const Split *split = &array->split;
    Box own = split_box(split, cluster->ranks.own);
    Value like = value_new(array->type, split->rank, split->extent);
    lk_view view = value_view(&like);
    Window window = own_window(array);
    *rows = (lk_mpi_rows){own.low[0], box_length(&own, 0), view.shape[0], split->boxes != NULL};
    view.shape[0] = rows->count;
    view.data = array->data && view_bytes(&view) ? window_element(&window, view.rank, own.low)
                                                 : array->data;
    return view;
}

/* ---- Values that exist ---- */

Distribution value_distribution(const Value *value) {
    if (shard_of(value))
        return shard_of(value)->array;
    return (Distribution){value->type,
                          0,
                          split_none(value->rank, value->extent),
                          value_box(value),
                          (char *)value->host,
                          (char *)value->host};
}

bool value_is_split(const Value *value) {
    return shard_of(value) && shard_of(value)->array.split.boxes;
}

void value_replicate(Cluster *cluster, const Value *value) {
    Shard *shard = shard_of(value);
    if (!value_is_split(value) || shard->replica)
        return;
    Box whole = value_box(value);
    shard->replica = cluster_allocate(cluster, value_bytes(value));
    char *replica = shard->replica->view.data;
    exchange_now(cluster,
                 &(Fetch){shard->array, whole, window_for(&shard->array, &whole, replica)});
    shard->array.replica = replica;
}

/* The cluster holds a shard for as long as nothing else does, in case of an error. */
static void hold_aside(Cluster *cluster, Shard *shard) {
    shard_release(cluster, cluster->aside);
    cluster->aside = shard;
}

void value_redistribute(Cluster *cluster, Value *value, const Split *split) {
    Distribution old = value_distribution(value);
    hold_aside(cluster, value->storage);
    value->storage = NULL;
    Distribution made = value_allocate(cluster, value, split, NULL);
    fill(cluster, &made, &old);
    hold_aside(cluster, NULL);
}

/* A result that lies otherwise goes back to the rows of an argument of its length. */
static Split rows_for_caller(Cluster *cluster, const Split *split) {
    const lk_run *run = cluster->run;
    const int64_t *starts = split_starts(cluster, split);
    for (int i = 0; i < run->plan->function->parameters.count && !starts; i++) {
        const Shard *argument = shard_of_owned(run->arguments[i].owned);
        if (argument && argument->array.split.extent[0] == split->extent[0])
            starts = split_starts(cluster, &argument->array.split);
    }
    return starts ? split_by_rows(cluster, split->rank, split->extent, starts)
                  : split_by_even_rows(cluster, split->rank, split->extent);
}

Shard *value_in_rows(Cluster *cluster, const Value *value) {
    Distribution array = value_distribution(value);
    Split rows = array.split.boxes ? rows_for_caller(cluster, &array.split) : array.split;
    Shard *shard = value->storage;
    bool is_dense = shard && !array.planes;
    for (int axis = 1; axis < value->rank; axis++)
        is_dense &= array.room.low[axis] == 0 && array.room.high[axis] == value->extent[axis];
    if (is_dense && splits_are_equal(cluster, &rows, &array.split)) {
        if (rows.boxes) /* its empty boxes then lie in order too */
            memcpy(shard->boxes, rows.boxes, sizeof(Box) * (size_t)cluster->ranks.count);
        return shard;
    }
    shard = shard_new(cluster, value->type, &rows);
    hold_aside(cluster, shard);
    give_memory(cluster, shard);
    fill(cluster, &shard->array, &array);
    return shard;
}

/* ---- New values ---- */

bool value_is_small(const Cluster *cluster, const Value *value) {
    return (uint64_t)value_bytes(value) <= cluster->options.small_bytes;
}

Split usual_split(Cluster *cluster, const Value *value) {
    return value->rank == 0 || value_is_small(cluster, value)
               ? split_none(value->rank, value->extent)
               : split_evenly(cluster, value->rank, value->extent,
                              axes_that_may_be_cut(value->rank, value->extent));
}

Distribution value_give_rows(Cluster *cluster, Value *value) {
    Split split = value_is_small(cluster, value)
                      ? split_none(value->rank, value->extent)
                      : split_by_even_rows(cluster, value->rank, value->extent);
    Shard *shard = shard_new(cluster, value->type, &split);
    value->owned = &shard->owned;
    give_memory(cluster, shard);
    cluster->held_bytes -= view_bytes(&shard->memory->view); /* as arguments are not counted */
    value->host = shard->owned.view.data;
    return shard->array;
}

/* The innermost axis keeps a short row whole, and a long one's vectors aligned. */
static Box room_for(const Cluster *cluster, const Value *value, const Split *split,
                    const Box *computed) {
    Box room = split_box(split, cluster->ranks.own);
    unsigned cuts = split_cuts(cluster, split);
    for (int axis = 0; axis < value->rank && box_cells(&room, value->rank); axis++) {
        if (!(cuts >> axis & 1) || cluster->overlaps)
            continue;
        int64_t margin =
            most(split_deepest_halo(cluster, split, axis),
                 least(USUAL_MARGIN, box_length(&room, axis) / ROWS_FOR_EACH_MARGIN_ROW));
        room.low[axis] -= margin;
        room.high[axis] += margin;
    }
    room = computed ? box_around(room, computed, value->rank) : room;
    int inner = value->rank ? memory_axis(value->rank, value->planes, value->rank - 1) : 0;
    if (cuts >> inner & 1 && box_cells(&room, value->rank)) {
        bool is_short = value->rank > 1 && row_is_short(value->extent[inner]);
        int64_t unit = CACHE_LINE / type_size(value->type);
        room.low[inner] = is_short ? 0 : round_down(room.low[inner], unit);
        room.high[inner] = is_short ? value->extent[inner] : round_up(room.high[inner], unit);
    }
    return room;
}

Distribution value_allocate(Cluster *cluster, Value *value, const Split *split,
                            const Box *computed) {
    Shard *shard = value->storage = shard_new(cluster, value->type, split);
    shard->array.planes = value->planes;
    shard->array.room = room_for(cluster, value, split, computed);
    give_memory(cluster, shard);
    return shard->array;
}

Distribution value_allocate_from(Cluster *cluster, Value *value, const Split *split,
                                 const Value *from, bool may_take) {
    Distribution source = value_distribution(from);
    Shard *old = from->storage;
    if (may_take && old && value->planes == from->planes &&
        splits_are_equal(cluster, split, &source.split)) {
        cluster->held_bytes -= old->replica ? view_bytes(&old->replica->view) : 0;
        shard_forget_replica(old);
        value->storage = owned_hold(&old->owned);
        return old->array;
    }
    Distribution made = value_allocate(cluster, value, split, NULL);
    fill(cluster, &made, &source);
    return made;
}

void value_drop(Cluster *cluster, Value *value) {
    shard_release(cluster, value->storage);
    value->storage = NULL;
}

bool step_consumes(const Step *step, int index, int slot) {
    int uses = 0;
    for (int i = 0; i < step->input_count; i++)
        uses += step->values[i] == step->values[slot];
    return uses == 1 && value_dies_at(step->values[slot], index);
}

bool step_updates_in_place(const Step *step, int index, const Array *collector) {
    int heirs = 0;
    FOR_EACH (result, step->binding->kernel->results)
        heirs += result->array->from == collector->from;
    return heirs == 1 && step_consumes(step, index, collector->from->slot);
}

void values_drop_dead(Cluster *cluster, const Step *step, int index) {
    for (int slot = 0; slot < step->count; slot++)
        if (value_dies_at(step->values[slot], index))
            value_drop(cluster, step->values[slot]);
}
