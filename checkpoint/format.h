/* A checkpoint's bytes, as docs/checkpoint-format.md gives them. Users keep these files, so every
 * version that was ever written must stay readable. */
#pragma once

#include "base/arena.h"
#include "ir/scalar.h"

enum { FORMAT_VERSION = 2, MAGIC_BYTES = 8, HEADER_BYTES = 40, PIECE_BYTES = 1 << 20 };

#define STATE_MAGIC "\x89LKSAVE\n"
#define ITEMS_MAGIC "\x89LKITEM\n"

typedef struct Header {
    char magic[MAGIC_BYTES];
    uint64_t version, index_offset, index_bytes, index_checksum;
} Header;

/* Where a value's elements are. The numbers are the format's. */
typedef enum Storage {
    STORED_NOWHERE = 0,
    STORED_IN_INDEX = 1,
    STORED_IN_FILE = 2,
    STORED_AS_ARGUMENT = 3
} Storage;

typedef struct SavedValue {
    const char *role, *name;
    uint64_t place;
    lk_view view; /* with data if it is stored in the index */
    Storage storage;
    uint64_t offset, checksum;
    const char *argument;
} SavedValue;

typedef LIST(SavedValue) SavedValues;

typedef struct SavedLoop {
    uint64_t place, next, step, left;
} SavedLoop;

/* One call of a plan that is under way. */
typedef struct SavedCall {
    const char *plan;
    uint64_t place;
    LIST(SavedLoop) loops; /* the outermost first */
    SavedValues values;
} SavedCall;

/* What must be the same for a run to take another's checkpoint. */
typedef struct Identity {
    uint64_t source; /* its checksum */
    const char *plan, *math;
    LIST(const char *) defines;
    SavedValues arguments;
} Identity;

typedef struct Index {
    Identity identity;
    double progress;
    uint64_t items_bytes, items_checksum;
    LIST(SavedCall) calls; /* the outermost first */
} Index;

typedef struct Bytes {
    const char *data;
    size_t count;
} Bytes;

Bytes index_encode(Arena *arena, const Index *index);
/* Throws unless it is well formed, and its arrays lie before `data_end`. */
Index index_decode(Arena *arena, const char *name, Bytes bytes, uint64_t data_end);

_Noreturn void throw_damaged(Error *error, const char *name, const char *fault);

/* ---- Checksums ---- */

uint64_t checksum_bytes(const void *data, size_t count, uint64_t seed);

/* Some whole pieces of an array. An array's checksum is the sum of its pieces', so that it does not
 * depend on how ranks divide the rows. */
typedef struct Stripe {
    int64_t row_bytes;
    int64_t start, bytes; /* within the array */
} Stripe;

/* Of one row on the first axis, or of a scalar. */
int64_t view_row_bytes(const lk_view *view);
/* The next stripe of at most PIECE_BYTES, which has no bytes at `end`. The first follows one that
 * has none. */
Stripe stripe_after(Stripe last, int64_t end);
/* `base` is added to each piece's seed. */
uint64_t checksum_stripe(const void *data, Stripe stripe, uint64_t base);
