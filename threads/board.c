/* Claiming and finishing work on counters in memory, with no lock.
 *
 * Passes have serial numbers that run on from list to list, so no counter is ever reset. A share's
 * items in a pass are cut into tickets, and its `next` counter names the pass and ticket to be
 * claimed next. Its `done` counter is written once a pass, and is all that other workers poll.
 *
 * A late worker may read a list while the next is written over it. That is harmless: it checks that
 * `first` has not moved before it trusts what it read, and a ticket of a finished list cannot be
 * claimed, as the share's `next` has passed it. Holding a ticket keeps the list from finishing, so
 * only then does a worker touch the callback, its context or the stop flag. */
#include "threads/board.h"

#include <atomic_ops.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "threads/bell.h"
#include "threads/patience.h"

_Static_assert(sizeof(AO_t) == 8, "the counters must never wrap");

enum {
    TICKETS = 256,         /* the most for one share of a pass; more items go several to a ticket */
    APART = 2 * CACHE_LINE /* processors fetch lines in pairs */
};

typedef struct Share {
    union {
        struct {
            AO_t next;     /* serial * TICKETS + ticket */
            AO_t returned; /* tickets of its present pass that are done */
        };
        char claim_lines[APART];
    };
    union {
        AO_t done; /* it has no work left in passes with a lower serial */
        char done_lines[APART];
    };
    union {
        Bell idle; /* its helper sleeps here when the list has no more for it */
        char idle_lines[APART];
    };
} Share;

struct Board {
    union {
        struct {
            Bell progress; /* rung whenever a share finishes a pass */
            AO_t recalls;
            int seats;
        };
        char quiet_lines[APART];
    };
    /* A short list shares one line with these, so that a worker learns all of it in one miss. */
    AO_t first, end; /* the list's serials */
    AO_t width;
    DoItem *work;
    void *context;
    StopFlag *stop;
    AO_t offset;
    AO_t passes[BOARD_PASSES]; /* packed */
    _Alignas(CACHE_LINE) Share shares[];
};

/* One thread's view of a board. */
typedef struct Worker {
    Board *board;
    int seat;
    bool helper;      /* it keeps out of passes that have no share for its seat */
    AO_t first, end;  /* of the list that it last saw */
    int width;        /* of that list */
    AO_t own_pass;    /* the serial that its own share waits to start; `end` if there is none */
    size_t recalls;   /* a helper leaves when the board's count differs */
    AO_t eager_until; /* before this serial, others seem absent, and it takes from them at once */
    /* The first share that its last look round found unstarted, and the serial after that pass. */
    int suspect;
    AO_t suspect_pass;
    bool has_suspect; /* in the look that is under way */
    bool is_weary;    /* it will sleep if this look finds nothing */
} Worker;

static AO_t pack(Pass pass) {
    return (AO_t)pass.items << 32 | (AO_t)pass.shares << 1 | pass.after_neighbours;
}

static Pass pass_at(const Worker *worker, AO_t serial) {
    AO_t packed = AO_load_acquire(&worker->board->passes[serial - worker->first]);
    return (Pass){(int)(packed >> 32), (int)((uint32_t)packed >> 1), packed & 1};
}

Board *board_create(int seats) {
    Board *board = memory_new_aligned(sizeof(Board) + sizeof(Share) * (size_t)seats);
    if (board)
        board->seats = seats;
    return board;
}

void board_free(Board *board) {
    memory_free(board);
}

void board_post(Board *board, const Posting *posting) {
    AO_store(&board->first, AO_load(&board->end));
    board->work = posting->work;
    board->context = posting->context;
    board->stop = posting->stop;
    board->offset = (AO_t)posting->offset;
    AO_store_release(&board->width, (AO_t)posting->width);
    for (int i = 0; i < posting->count; i++)
        AO_store_release(&board->passes[i], pack(posting->passes[i]));
    AO_fetch_and_add_full(&board->end, (AO_t)posting->count);
    for (int seat = 1; seat < posting->width; seat++)
        bell_ring(&board->shares[seat].idle);
}

/* Returns whether there is a list for this seat. */
static bool read_list(Worker *worker) {
    worker->end = AO_load_acquire(&worker->board->end);
    worker->first = AO_load_acquire(&worker->board->first);
    worker->width = (int)AO_load_acquire(&worker->board->width);
    return worker->first < worker->end && worker->seat < worker->width;
}

static bool list_was_replaced(const Worker *worker) {
    return AO_load_acquire(&worker->board->first) != worker->first;
}

static bool share_has_reached(const Board *board, int share, AO_t serial) {
    return AO_load_acquire(&board->shares[share].done) >= serial;
}

/* Whether all work before this pass is done. The pass before it vouches for the earlier ones. */
static bool all_have_reached(const Worker *worker, AO_t serial) {
    int shares = pass_at(worker, serial - 1).shares;
    int reached = 0;
    for (int share = 0; share < shares; share++) /* no early exit, so that the misses overlap */
        reached += share_has_reached(worker->board, share, serial);
    return reached == shares;
}

static bool may_start(const Worker *worker, int share, AO_t serial, Pass pass) {
    if (serial == worker->first)
        return true;
    if (!pass.after_neighbours)
        return all_have_reached(worker, serial);
    const Board *board = worker->board;
    return share_has_reached(board, share, serial) &&
           share_has_reached(board, share ? share - 1 : pass.shares - 1, serial) &&
           share_has_reached(board, share + 1 < pass.shares ? share + 1 : 0, serial);
}

static void do_items(const Worker *worker, AO_t serial, int64_t from, int64_t to) {
    const Board *board = worker->board;
    int pass = (int)(board->offset + serial - worker->first);
    for (int64_t item = from; item < to && !atomic_load(board->stop); item++)
        board->work(board->context, pass, (int)item, worker->seat);
}

static void return_ticket(Board *board, Share *share, AO_t serial, AO_t tickets) {
    if (tickets > 1) {
        if (AO_fetch_and_add1_full(&share->returned) + 1 < tickets)
            return;
        AO_store(&share->returned, 0);
    }
    AO_fetch_and_add_full(&share->done, serial + 1 - AO_load(&share->done));
    bell_ring(&board->progress);
}

/* Claims a ticket and does its items, unless the share's counter has moved on from `seen`. */
static void take_ticket(const Worker *worker, int index, AO_t seen, AO_t serial, Pass pass) {
    Share *share = &worker->board->shares[index];
    int64_t from = (int64_t)pass.items * index / pass.shares;
    int64_t items = (int64_t)pass.items * (index + 1) / pass.shares - from;
    int64_t tickets = least(items, TICKETS);
    int64_t ticket = seen / TICKETS == serial ? (int64_t)(seen % TICKETS) : 0;
    AO_t next = serial * TICKETS + (AO_t)(ticket + 1 < tickets ? ticket + 1 : TICKETS);
    if (!AO_compare_and_swap_full(&share->next, seen, next))
        return;
    if (items == tickets)
        do_items(worker, serial, from + ticket, from + ticket + 1);
    else
        do_items(worker, serial, from + items * ticket / TICKETS,
                 from + items * (ticket + 1) / TICKETS);
    return_ticket(worker->board, share, serial, (AO_t)tickets);
}

/* For a share that could start a pass and has not. Its owner is most likely about to, so this holds
 * only when it is found so for a second time, or while owners have lately been away. */
static bool seems_absent(Worker *worker, int index, AO_t serial) {
    bool absent = worker->own_pass < worker->eager_until || worker->is_weary ||
                  (worker->suspect == index && worker->suspect_pass == serial + 1);
    if (absent)
        worker->eager_until = worker->own_pass + 2;
    else if (!worker->has_suspect) {
        worker->suspect = index;
        worker->suspect_pass = serial + 1;
        worker->has_suspect = true;
    }
    return absent;
}

/* Tries for one ticket of a share, and sets `serial` to the pass that the share is at. Returns
 * false only if the share has nothing that this worker may start now. */
static bool try_share(Worker *worker, int index, AO_t *serial) {
    Share *share = &worker->board->shares[index];
    AO_t seen = AO_load(&share->next);
    AO_t start = seen / TICKETS > worker->first ? seen / TICKETS : worker->first;
    Pass pass = {0};
    for (*serial = start; *serial < worker->end; ++*serial) {
        pass = pass_at(worker, *serial);
        if (index < pass.shares)
            break;
    }
    bool ready = *serial < worker->end && !(worker->helper && worker->seat >= pass.shares) &&
                 may_start(worker, index, *serial, pass);
    if (list_was_replaced(worker))
        return true;
    if (ready && index != worker->seat && (seen / TICKETS != *serial || seen % TICKETS == 0) &&
        !seems_absent(worker, index, *serial))
        return false;
    if (ready)
        take_ticket(worker, index, seen, *serial, pass);
    else if (*serial != start) /* spares the next poll the search */
        AO_compare_and_swap_full(&share->next, seen, *serial * TICKETS);
    return ready;
}

/* Whether the worker's own share has to wait for another. Taking from any other could keep it from
 * its own, which would then be taken in turn, until no share's data was in its owner's cache. */
static bool is_in_the_way(const Worker *worker, int index) {
    AO_t needed = worker->own_pass;
    for (int distance = 1; needed > worker->first && needed < worker->end; distance++, needed--) {
        Pass pass = pass_at(worker, needed);
        int apart = abs(index - worker->seat);
        if (!pass.after_neighbours ||
            (index < pass.shares && least(apart, pass.shares - apart) <= distance))
            break;
    }
    return !share_has_reached(worker->board, index, needed);
}

/* Tries the shares that hold up the worker's own, the nearest first. */
static bool try_others(Worker *worker) {
    worker->has_suspect = false;
    for (int step = 1; step < worker->width; step++) {
        int distance = step % 2 ? (step + 1) / 2 : worker->width - step / 2;
        int index = (worker->seat + distance) % worker->width;
        if (share_has_reached(worker->board, index, worker->own_pass) ||
            !is_in_the_way(worker, index))
            continue;
        AO_t serial = 0;
        if (try_share(worker, index, &serial))
            return true;
    }
    return false;
}

/* Returns whether it found work. */
static bool try_work(Worker *worker, Advice advice) {
    if (!read_list(worker)) {
        worker->own_pass = worker->end;
        return false;
    }
    if (try_share(worker, worker->seat, &worker->own_pass))
        return true;
    worker->is_weary = advice == ADVICE_SLEEP;
    return (advice != ADVICE_POLL || worker->own_pass < worker->eager_until) && try_others(worker);
}

static bool may_leave(const Worker *worker) {
    if (worker->helper)
        return board_recalls(worker->board) != worker->recalls;
    return worker->own_pass >= worker->end && all_have_reached(worker, worker->end);
}

static bool wants_next_list(const Worker *worker) {
    return worker->helper && worker->own_pass >= worker->end;
}

static void sleep_for_work(Worker *worker) {
    bool idle = wants_next_list(worker);
    Bell *bell = idle ? &worker->board->shares[worker->seat].idle : &worker->board->progress;
    unsigned heard = bell_listen(bell);
    if (!try_work(worker, ADVICE_SLEEP) && idle == wants_next_list(worker) && !may_leave(worker))
        bell_sleep(bell, heard, INFINITY);
}

static void work(Worker *worker) {
    Patience patience = {0};
    Advice advice = ADVICE_POLL;
    do {
        if (advice == ADVICE_SLEEP)
            sleep_for_work(worker);
        if (advice == ADVICE_SLEEP || try_work(worker, advice)) {
            patience = (Patience){0};
            advice = ADVICE_POLL;
        } else {
            advice = patience_wait(&patience);
        }
    } while (!may_leave(worker));
}

void board_finish(Board *board, int seat) {
    work(&(Worker){.board = board, .seat = seat});
}

void board_help(Board *board, int seat, size_t recalls) {
    work(&(Worker){.board = board, .seat = seat, .helper = true, .recalls = recalls});
}

size_t board_recalls(const Board *board) {
    return AO_load_acquire(&board->recalls);
}

void board_recall(Board *board) {
    AO_fetch_and_add1_full(&board->recalls);
    bell_ring(&board->progress);
    for (int seat = 1; seat < board->seats; seat++)
        bell_ring(&board->shares[seat].idle);
}
