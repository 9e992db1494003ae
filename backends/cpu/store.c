#include "backends/cpu/store.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "threads/fork.h"

enum {
    MAPPED_BYTES = 256 << 10, /* from which a buffer has pages of its own */
    MOST_SPARES = 64,
    /* Mapped buffers start at different offsets in their pages. Otherwise a cell of each would fall
     * in the same cache set, and loads would seem to depend on the stores just before them. */
    STAGGER = 17 * CACHE_LINE,
    STAGGERS = 15,
    MARGIN = STAGGER * STAGGERS + 2 * CACHE_LINE
};

/* Guarded by fork_lock(). */
struct Store {
    int holders; /* the engine, and each buffer that is out */
    int64_t limit, taken, most_taken, spare_bytes, takes;
    Buffer *spares; /* the latest first */
    int spare_count;
    unsigned made;
};

Store *store_new(int64_t limit) {
    Store *store = memory_new(sizeof *store);
    if (store)
        *store = (Store){.holders = 1, .limit = limit};
    return store;
}

int64_t store_limit(const Store *store) {
    return store->limit;
}

static void destroy_buffers(Buffer *buffer) {
    while (buffer) {
        Buffer *next = buffer->next;
        if (buffer->bytes >= MAPPED_BYTES)
            memory_unmap(buffer->block, (size_t)buffer->bytes + MARGIN);
        else
            memory_free(buffer->block);
        memory_free(buffer);
        buffer = next;
    }
}

/* Takes a spare off the list, and adds it to those that are to be destroyed outside the lock. */
static void remove_spare(Store *store, Buffer **link, Buffer **removed) {
    Buffer *spare = *link;
    *link = spare->next;
    store->spare_bytes -= spare->bytes;
    store->spare_count--;
    spare->next = *removed;
    *removed = spare;
}

/* The one that has waited longest for its size, since a large one costs more to get again. */
static Buffer **least_wanted(Store *store, int64_t fewest_bytes) {
    Buffer **found = NULL;
    double longest = 0;
    for (Buffer **link = &store->spares; *link; link = &(*link)->next) {
        double wait = (double)(1 + store->takes - (*link)->given_at) / (double)(1 + (*link)->bytes);
        if ((*link)->bytes >= fewest_bytes && wait > longest) {
            found = link;
            longest = wait;
        }
    }
    return found;
}

/* A run's buffers of all sizes stay for the next, though it never held them at one time. */
static Buffer *make_room(Store *store) {
    Buffer *removed = NULL;
    while (true) {
        int64_t held = store->taken + store->spare_bytes;
        Buffer **link = held > store->limit ? least_wanted(store, 0)
                        : held > store->most_taken + store->most_taken / 2
                            ? least_wanted(store, MAPPED_BYTES)
                            : NULL;
        if (!link)
            return removed;
        remove_spare(store, link, &removed);
    }
}

void store_release(Store *store) {
    if (!store)
        return;
    fork_lock();
    bool last = --store->holders == 0;
    fork_unlock();
    if (last) {
        destroy_buffers(store->spares);
        memory_free(store);
    }
}

static Buffer *new_buffer(Store *store, int64_t bytes, unsigned number) {
    Buffer *buffer = memory_new(sizeof *buffer);
    if (!buffer)
        return NULL;
    bool mapped = bytes >= MAPPED_BYTES;
    char *block = mapped ? memory_map((size_t)bytes + MARGIN)
                         : memory_new_aligned((size_t)bytes + 3 * (size_t)CACHE_LINE);
    if (!block) {
        memory_free(buffer);
        return NULL;
    }
    size_t offset = CACHE_LINE + (mapped ? number % STAGGERS * STAGGER : 0);
    *buffer = (Buffer){.store = store, .data = block + offset, .bytes = bytes, .block = block};
    return buffer;
}

static Buffer *take_spare(Store *store, int64_t bytes) {
    for (Buffer **link = &store->spares; *link; link = &(*link)->next) {
        Buffer *spare = *link;
        if (capacity_suits(spare->bytes, bytes)) {
            *link = spare->next;
            store->spare_bytes -= spare->bytes;
            store->spare_count--;
            return spare;
        }
    }
    return NULL;
}

Buffer *store_take(Store *store, Error *error, int64_t bytes, const char *purpose) {
    fork_lock();
    Buffer *buffer = take_spare(store, bytes), *stale = NULL;
    int64_t needed = store->taken + (buffer ? buffer->bytes : bytes);
    bool allowed = buffer || needed <= store->limit;
    unsigned number = store->made;
    if (allowed) {
        store->taken = needed;
        store->holders++;
    }
    store->most_taken = most(store->most_taken, store->taken);
    if (allowed && !buffer)
        stale = make_room(store);
    store->made += !buffer;
    store->takes++;
    fork_unlock();

    if (!allowed)
        throw_over_limit(error, needed, store->limit, purpose);
    destroy_buffers(stale);
    buffer = buffer ? buffer : new_buffer(store, bytes, number);
    if (!buffer) {
        fork_lock();
        store->taken -= bytes;
        store->holders--;
        fork_unlock();
    }
    return error_need_for(error, buffer, purpose);
}

void store_give(Buffer *buffer) {
    Store *store = buffer->store;
    fork_lock();
    store->taken -= buffer->bytes;
    store->spare_bytes += buffer->bytes;
    buffer->next = store->spares;
    store->spares = buffer;
    buffer->given_at = store->takes;
    Buffer *oldest = NULL;
    if (++store->spare_count > MOST_SPARES)
        remove_spare(store, least_wanted(store, 0), &oldest);
    bool shared = store->holders > 1;
    store->holders -= shared;
    fork_unlock();
    destroy_buffers(oldest);
    if (!shared)
        store_release(store);
}

static void give_owned(OwnedArray *owned) {
    store_give((Buffer *)owned);
}

OwnedArray *buffer_keep(Buffer *buffer, lk_view view) {
    view.data = buffer->data;
    buffer->owned = (OwnedArray){1, view, .destroy = give_owned};
    return &buffer->owned;
}
