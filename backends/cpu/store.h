/* An engine's memory for arrays: counted against its limit, and kept from one run to the next, so
 * that a warm run meets no page faults. Any thread may use it. */
#pragma once

#include "plan/backend.h"

typedef struct Store Store;

typedef struct Buffer {
    OwnedArray owned; /* for when it leaves as a result */
    Store *store;
    char *data; /* on a cache line's border, with a line to spare on each side */
    int64_t bytes;
    char *block;
    struct Buffer *next; /* in its holder's list */
    int64_t given_at;    /* of a spare: how many had been taken from the store by then */

    /* For the run that holds it. */
    int64_t row_bytes; /* the first pitch of what it last held; 0 if it is new, -1 if that was no
                          array */
    bool is_busy;
    bool is_output;           /* it stands for the caller's memory */
    const Loan *callers_loan; /* as `loan`, which fortran.c may turn */
    const Loan *loan;         /* and how that lies, if it is strided */
    struct Buffer *next_busy, **busy_link;
} Buffer;

/* Null when memory runs out. It lasts until it is released and all its buffers are back. */
Store *store_new(int64_t limit);
void store_release(Store *store);
int64_t store_limit(const Store *store);

/* Whether a buffer of `capacity` is large enough for `bytes`, and not wastefully so. */
static inline bool capacity_suits(int64_t capacity, int64_t bytes) {
    return capacity >= bytes && capacity <= bytes + bytes / 4 + 256;
}

/* Throws if the memory cannot be had, or would pass the limit. */
Buffer *store_take(Store *store, Error *error, int64_t bytes, const char *purpose);
void store_give(Buffer *buffer);
/* Hands the buffer to a result, which gives it back when it is released. */
OwnedArray *buffer_keep(Buffer *buffer, lk_view view);
