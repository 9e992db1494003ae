/* Lock-free work stealing on atomic counters.
 *
 * Passes have serial numbers that continue from list to list, so no counter is ever reset. A
 * share's items in a pass are cut into chunks, and its `next` counter names the pass and chunk to
 * be claimed next. Its `done` counter is written once a pass, and is all that other workers poll.
 *
 * A slow worker may read a list while the next is written over it. As with a seqlock, it checks
 * that `first` has not changed before it trusts what it read. A chunk of a finished list cannot be
 * claimed, because the share's `next` has passed it. A claimed chunk keeps the list from finishing,
 * so only while it has one does a worker touch the callback, its context or the stop flag. */
#include "threads/queue.h"

#include <atomic_ops.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "threads/backoff.h"
#include "threads/event_count.h"

_Static_assert(sizeof(AO_t) == 8, "the counters must never wrap");

enum {
    CHUNKS = 256, /* the most for one share of a pass; beyond that, a chunk has several items */
    PADDED = 2 * CACHE_LINE /* against false sharing: processors fetch lines in pairs */
};

typedef struct Share {
    union {
        struct {
            AO_t next;     /* serial * CHUNKS + chunk */
            AO_t finished; /* chunks of its current pass that are done */
        };
        char claim_lines[PADDED];
    };
    union {
        AO_t done; /* it has no work left in passes with a lower serial */
        char done_lines[PADDED];
    };
    union {
        EventCount idle; /* its helper sleeps here when the list has no more for it */
        char idle_lines[PADDED];
    };
} Share;

struct Queue {
    union {
        struct {
            EventCount progress; /* notified whenever a share finishes a pass */
            AO_t dismissals;
            int slots;
        };
        char shared_lines[PADDED];
    };
    /* A short list shares a cache line with these fields, so reading it all costs one miss. */
    AO_t first, end; /* the list's serials */
    AO_t width;
    DoItem *work;
    void *context;
    StopFlag *stop;
    AO_t offset;
    AO_t passes[QUEUE_PASSES]; /* packed */
    _Alignas(CACHE_LINE) Share shares[];
};

/* One thread's view of a queue. */
typedef struct Worker {
    Queue *queue;
    int slot;
    bool helper;       /* it skips passes that have no share for its slot */
    AO_t first, end;   /* of the list that it last saw */
    int width;         /* of that list */
    AO_t own_pass;     /* the serial that its own share waits to start; `end` if there is none */
    size_t dismissals; /* a helper leaves when the queue's count differs */
    AO_t eager_until;  /* before this serial it steals at once, as owners have been late */
    /* The first share that its last scan found ready but unstarted, and that pass's serial + 1. */
    int victim;
    AO_t victim_pass;
    bool has_victim;        /* in the current scan */
    bool is_about_to_sleep; /* it will sleep if this scan finds nothing */
} Worker;

static AO_t pack(Pass pass) {
    return (AO_t)pass.items << 32 | (AO_t)pass.shares << 1 | pass.after_neighbours;
}

static Pass pass_at(const Worker *worker, AO_t serial) {
    AO_t packed = AO_load_acquire(&worker->queue->passes[serial - worker->first]);
    return (Pass){(int)(packed >> 32), (int)((uint32_t)packed >> 1), packed & 1};
}

Queue *queue_create(int slots) {
    Queue *queue = memory_new_aligned(sizeof(Queue) + sizeof(Share) * (size_t)slots);
    if (queue)
        queue->slots = slots;
    return queue;
}

void queue_free(Queue *queue) {
    memory_free(queue);
}

void queue_submit(Queue *queue, const PassList *list) {
    AO_store(&queue->first, AO_load(&queue->end));
    queue->work = list->work;
    queue->context = list->context;
    queue->stop = list->stop;
    queue->offset = (AO_t)list->offset;
    AO_store_release(&queue->width, (AO_t)list->width);
    for (int i = 0; i < list->count; i++)
        AO_store_release(&queue->passes[i], pack(list->passes[i]));
    AO_fetch_and_add_full(&queue->end, (AO_t)list->count);
    for (int slot = 1; slot < list->width; slot++)
        event_count_notify(&queue->shares[slot].idle);
}

/* Returns whether there is a list for this slot. */
static bool read_list(Worker *worker) {
    worker->end = AO_load_acquire(&worker->queue->end);
    worker->first = AO_load_acquire(&worker->queue->first);
    worker->width = (int)AO_load_acquire(&worker->queue->width);
    return worker->first < worker->end && worker->slot < worker->width;
}

static bool list_was_replaced(const Worker *worker) {
    return AO_load_acquire(&worker->queue->first) != worker->first;
}

static bool share_has_reached(const Queue *queue, int share, AO_t serial) {
    return AO_load_acquire(&queue->shares[share].done) >= serial;
}

/* Whether all work before this pass is done. Checking the previous pass is enough. */
static bool all_have_reached(const Worker *worker, AO_t serial) {
    int shares = pass_at(worker, serial - 1).shares;
    int reached = 0;
    for (int share = 0; share < shares; share++) /* no early exit, so that the misses overlap */
        reached += share_has_reached(worker->queue, share, serial);
    return reached == shares;
}

static bool may_start(const Worker *worker, int share, AO_t serial, Pass pass) {
    if (serial == worker->first)
        return true;
    if (!pass.after_neighbours)
        return all_have_reached(worker, serial);
    const Queue *queue = worker->queue;
    return share_has_reached(queue, share, serial) &&
           share_has_reached(queue, share ? share - 1 : pass.shares - 1, serial) &&
           share_has_reached(queue, share + 1 < pass.shares ? share + 1 : 0, serial);
}

static void do_items(const Worker *worker, AO_t serial, int64_t from, int64_t to) {
    const Queue *queue = worker->queue;
    int pass = (int)(queue->offset + serial - worker->first);
    for (int64_t item = from; item < to && !atomic_load(queue->stop); item++)
        queue->work(queue->context, pass, (int)item, worker->slot);
}

static void finish_chunk(Queue *queue, Share *share, AO_t serial, AO_t chunks) {
    if (chunks > 1) {
        if (AO_fetch_and_add1_full(&share->finished) + 1 < chunks)
            return;
        AO_store(&share->finished, 0);
    }
    AO_fetch_and_add_full(&share->done, serial + 1 - AO_load(&share->done));
    event_count_notify(&queue->progress);
}

/* Claims a chunk and does its items, unless the share's counter has moved on from `seen`. */
static void claim_chunk(const Worker *worker, int index, AO_t seen, AO_t serial, Pass pass) {
    Share *share = &worker->queue->shares[index];
    int64_t from = (int64_t)pass.items * index / pass.shares;
    int64_t items = (int64_t)pass.items * (index + 1) / pass.shares - from;
    int64_t chunks = least(items, CHUNKS);
    int64_t chunk = seen / CHUNKS == serial ? (int64_t)(seen % CHUNKS) : 0;
    AO_t next = serial * CHUNKS + (AO_t)(chunk + 1 < chunks ? chunk + 1 : CHUNKS);
    if (!AO_compare_and_swap_full(&share->next, seen, next))
        return;
    if (items == chunks)
        do_items(worker, serial, from + chunk, from + chunk + 1);
    else
        do_items(worker, serial, from + items * chunk / CHUNKS,
                 from + items * (chunk + 1) / CHUNKS);
    finish_chunk(worker->queue, share, serial, (AO_t)chunks);
}

/* Whether to steal from a share that is ready but unstarted. Its owner is most likely about to
 * start it, so the answer is yes only on a second sighting, or if owners have recently been late.
 */
static bool owner_is_late(Worker *worker, int index, AO_t serial) {
    bool is_late = worker->own_pass < worker->eager_until || worker->is_about_to_sleep ||
                   (worker->victim == index && worker->victim_pass == serial + 1);
    if (is_late)
        worker->eager_until = worker->own_pass + 2;
    else if (!worker->has_victim) {
        worker->victim = index;
        worker->victim_pass = serial + 1;
        worker->has_victim = true;
    }
    return is_late;
}

/* Tries for one chunk of a share, and sets `serial` to the pass that the share is at. Returns
 * false only if the share has nothing that this worker may start now. */
static bool try_share(Worker *worker, int index, AO_t *serial) {
    Share *share = &worker->queue->shares[index];
    AO_t seen = AO_load(&share->next);
    AO_t start = seen / CHUNKS > worker->first ? seen / CHUNKS : worker->first;
    Pass pass = {0};
    for (*serial = start; *serial < worker->end; ++*serial) {
        pass = pass_at(worker, *serial);
        if (index < pass.shares)
            break;
    }
    bool ready = *serial < worker->end && !(worker->helper && worker->slot >= pass.shares) &&
                 may_start(worker, index, *serial, pass);
    if (list_was_replaced(worker))
        return true;
    if (ready && index != worker->slot && (seen / CHUNKS != *serial || seen % CHUNKS == 0) &&
        !owner_is_late(worker, index, *serial))
        return false;
    if (ready)
        claim_chunk(worker, index, seen, *serial, pass);
    else if (*serial != start) /* so that the next poll need not search again */
        AO_compare_and_swap_full(&share->next, seen, *serial * CHUNKS);
    return ready;
}

/* Whether the worker's own share depends on this one. Only such shares are stolen from. Stealing
 * from any other could delay its own, which would be stolen in turn, until all cache locality was
 * lost. */
static bool blocks_own_share(const Worker *worker, int index) {
    AO_t needed = worker->own_pass;
    for (int distance = 1; needed > worker->first && needed < worker->end; distance++, needed--) {
        Pass pass = pass_at(worker, needed);
        int apart = abs(index - worker->slot);
        if (!pass.after_neighbours ||
            (index < pass.shares && least(apart, pass.shares - apart) <= distance))
            break;
    }
    return !share_has_reached(worker->queue, index, needed);
}

/* Tries the shares that block the worker's own, the nearest first. */
static bool try_steal(Worker *worker) {
    worker->has_victim = false;
    for (int step = 1; step < worker->width; step++) {
        int distance = step % 2 ? (step + 1) / 2 : worker->width - step / 2;
        int index = (worker->slot + distance) % worker->width;
        if (share_has_reached(worker->queue, index, worker->own_pass) ||
            !blocks_own_share(worker, index))
            continue;
        AO_t serial = 0;
        if (try_share(worker, index, &serial))
            return true;
    }
    return false;
}

/* Returns whether it found work. */
static bool try_work(Worker *worker, BackoffAction action) {
    if (!read_list(worker)) {
        worker->own_pass = worker->end;
        return false;
    }
    if (try_share(worker, worker->slot, &worker->own_pass))
        return true;
    worker->is_about_to_sleep = action == BACKOFF_SLEEP;
    return (action != BACKOFF_SPIN || worker->own_pass < worker->eager_until) && try_steal(worker);
}

static bool may_leave(const Worker *worker) {
    if (worker->helper)
        return queue_dismissals(worker->queue) != worker->dismissals;
    return worker->own_pass >= worker->end && all_have_reached(worker, worker->end);
}

static bool wants_next_list(const Worker *worker) {
    return worker->helper && worker->own_pass >= worker->end;
}

static void sleep_for_work(Worker *worker) {
    bool idle = wants_next_list(worker);
    EventCount *event = idle ? &worker->queue->shares[worker->slot].idle : &worker->queue->progress;
    unsigned key = event_count_prepare(event);
    if (!try_work(worker, BACKOFF_SLEEP) && idle == wants_next_list(worker) && !may_leave(worker))
        event_count_wait(event, key, INFINITY);
}

static void work(Worker *worker) {
    Backoff backoff = {0};
    BackoffAction action = BACKOFF_SPIN;
    do {
        if (action == BACKOFF_SLEEP)
            sleep_for_work(worker);
        if (action == BACKOFF_SLEEP || try_work(worker, action)) {
            backoff = (Backoff){0};
            action = BACKOFF_SPIN;
        } else {
            action = backoff_pause(&backoff);
        }
    } while (!may_leave(worker));
}

void queue_finish(Queue *queue, int slot) {
    work(&(Worker){.queue = queue, .slot = slot});
}

void queue_help(Queue *queue, int slot, size_t dismissals) {
    work(&(Worker){.queue = queue, .slot = slot, .helper = true, .dismissals = dismissals});
}

size_t queue_dismissals(const Queue *queue) {
    return AO_load_acquire(&queue->dismissals);
}

void queue_dismiss_helpers(Queue *queue) {
    AO_fetch_and_add1_full(&queue->dismissals);
    event_count_notify(&queue->progress);
    for (int slot = 1; slot < queue->slots; slot++)
        event_count_notify(&queue->shares[slot].idle);
}
