#include "backends/mpi/exchange.h"

#include <string.h>

Window window_for(const Distribution *array, const Box *room, const void *data) {
    Value value = value_new(array->type, array->split.rank, array->split.extent);
    value.planes = array->planes;
    value.box = room;
    return value_window(&value, data);
}

/* A box of elements in memory. Both ends of a move go through it in the order of its source. */
typedef struct Strided {
    char *start;
    int64_t size; /* of an element */
    int rank;
    int64_t length[MAX_RANK], pitch[MAX_RANK];
} Strided;

static Strided strided(const Distribution *source, const Window *window, const Box *box) {
    int rank = source->split.rank;
    Strided elements = {window_element(window, rank, box->low), type_size(source->type),
                        .rank = rank};
    for (int place = 0; place < rank; place++) {
        int axis = memory_axis(rank, source->planes, place);
        elements.length[place] = box_length(box, axis);
        elements.pitch[place] = window->pitch[axis];
    }
    return elements;
}

static void copy_from_axis(const Strided *to, const Strided *from, int axis, char *target,
                           const char *source) {
    if (axis == to->rank) {
        memcpy(target, source, (size_t)to->size);
        return;
    }
    for (int64_t i = 0; i < to->length[axis]; i++)
        copy_from_axis(to, from, axis + 1, target + i * to->pitch[axis],
                       source + i * from->pitch[axis]);
}

static void copy_strided(Strided to, Strided from) {
    while (to.rank && to.pitch[to.rank - 1] == to.size && from.pitch[to.rank - 1] == to.size)
        to.size *= to.length[--to.rank];
    if (to.start != from.start)
        copy_from_axis(&to, &from, 0, to.start, from.start);
}

/* MPI counts in ints, which hold any extent but not every box's bytes. */
static MPI_Datatype datatype_of(const Strided *elements) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)elements->size, MPI_BYTE, &type);
    for (int axis = elements->rank - 1; axis >= 0; axis--) {
        MPI_Datatype inner = type;
        MPI_Type_create_hvector((int)elements->length[axis], 1, elements->pitch[axis], inner,
                                &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

/* This rank's side of moving what `wanter` wants of `owner`'s box. */
typedef struct Move {
    Cluster *cluster;
    const Fetch *fetch;
    int owner, wanter;
} Move;

/* `source` is where the elements are, and `target` where they are wanted, past the ends. */
static void move_box(const Move *move, const Box *source, const Box *target) {
    Cluster *cluster = move->cluster;
    Ranks *ranks = &cluster->ranks;
    const Distribution *array = &move->fetch->from;
    Window own = own_window(array);
    bool receives = move->wanter == ranks->own;
    Strided elements =
        receives ? strided(array, &move->fetch->into, target) : strided(array, &own, source);
    if (move->owner == move->wanter) {
        copy_strided(elements, strided(array, &own, source));
        return;
    }
    MPI_Datatype type = datatype_of(&elements);
    MPI_Request *request = &cluster->requests.items[cluster->requests.count++];
    if (receives) {
        MPI_Irecv(elements.start, 1, type, move->owner, 0, ranks->communicator, request);
    } else {
        MPI_Isend(elements.start, 1, type, move->wanter, 0, ranks->communicator, request);
        ranks->traffic.messages++;
        ranks->traffic.bytes += (uint64_t)(box_cells(source, elements.rank) * elements.size);
    }
    MPI_Type_free(&type);
}

/* Both sides go through the turns in the same order, so the messages need no tags. */
static void move_turns(const Move *move, Box source, Box target, int axis) {
    const Split *split = &move->fetch->from.split;
    if (axis == split->rank) {
        move_box(move, &source, &target);
        return;
    }
    const Box owned = source, wanted = target;
    int64_t extent = split->extent[axis];
    for (int64_t turn = round_down(wanted.low[axis], extent); turn < wanted.high[axis];
         turn += extent) {
        source.low[axis] = most(owned.low[axis], wanted.low[axis] - turn);
        source.high[axis] = least(owned.high[axis], wanted.high[axis] - turn);
        target.low[axis] = source.low[axis] + turn;
        target.high[axis] = source.high[axis] + turn;
        if (source.low[axis] < source.high[axis])
            move_turns(move, source, target, axis + 1);
    }
}

static void move(Cluster *cluster, const Fetch *fetch, int owner, int wanter, const Box *wanted) {
    const Split *split = &fetch->from.split;
    Box owned = split_box(split, owner);
    if (box_cells(wanted, split->rank) && box_cells(&owned, split->rank))
        move_turns(&(Move){cluster, fetch, owner, wanter}, owned, *wanted, 0);
}

/* A box has at most two turns on each axis, and each may go to and from each rank. */
static void reserve_requests(Cluster *cluster, const Fetch *fetches, int count) {
    int needed = 0;
    for (int i = 0; i < count; i++)
        needed += (2 << fetches[i].from.split.rank) * cluster->ranks.count;
    if (needed <= cluster->requests.capacity)
        return;
    cluster->requests.items = NEW_ARRAY(&cluster->lasting, MPI_Request, 2 * needed);
    cluster->requests.capacity = 2 * needed;
}

bool exchange_start(Cluster *cluster, const Fetch *fetches, int count) {
    Ranks *ranks = &cluster->ranks;
    if (count == 0)
        return false;
    reserve_requests(cluster, fetches, count);
    Box *wanted = NEW_ARRAY(&cluster->arena, Box, count * ranks->count);
    bool wants_nothing = true;
    for (int i = 0; i < count; i++) {
        wanted[ranks->own * count + i] = fetches[i].box;
        wants_nothing &= !box_cells(&fetches[i].box, fetches[i].from.split.rank);
    }
    if (ranks_least(ranks, wants_nothing))
        return false;
    TOGETHER(ranks, MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, wanted,
                                  count * (int)sizeof(Box), MPI_BYTE, ranks->communicator));
    ranks->traffic.exchanges++;
    for (int i = 0; i < count; i++) {
        for (int other = 0; other < ranks->count; other++) {
            if (other == ranks->own)
                continue;
            move(cluster, &fetches[i], other, ranks->own, &fetches[i].box);
            move(cluster, &fetches[i], ranks->own, other, &wanted[other * count + i]);
        }
        move(cluster, &fetches[i], ranks->own, ranks->own, &fetches[i].box);
    }
    return true;
}

void exchange_finish(Cluster *cluster) {
    double start = MPI_Wtime();
    MPI_Waitall(cluster->requests.count, cluster->requests.items, MPI_STATUSES_IGNORE);
    cluster->requests.count = 0;
    cluster->ranks.traffic.wait_ms += 1e3 * (MPI_Wtime() - start);
}

void exchange_now(Cluster *cluster, const Fetch *fetch) {
    if (!fetch->from.split.boxes)
        move(cluster, fetch, cluster->ranks.own, cluster->ranks.own, &fetch->box);
    else if (exchange_start(cluster, fetch, 1))
        exchange_finish(cluster);
}
