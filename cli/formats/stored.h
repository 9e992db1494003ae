/* An array as a file stores it, and the copying of its elements into the form that a plan takes. */
#pragma once

#include "cli/formats/element.h"

/* More than any machine holds, and small enough for sizes in bytes not to overflow. */
#define MOST_STORED_ELEMENTS (INT64_C(1) << 56)

enum { MOST_MISSING = 16 };

/* How a netCDF file's numbers stand for its values. */
typedef struct Packing {
    int size; /* of the float type in which a number is scaled and offset, or 0 if it is not */
    double scale, offset;
    int missing_count;
    long double missing[MOST_MISSING]; /* the numbers that mark a cell without a value */
} Packing;

typedef struct Stored {
    const char *path; /* for messages */
    Encoding encoding;
    int rank;
    int64_t shape[LK_MAX_RANK];
    bool fortran_order;
    Packing packing;
    int64_t chunk_rows; /* how many rows are compressed together, or 0 */
    unsigned white;     /* a picture's greatest sample */
    int64_t first_row;  /* for messages, where this describes only some rows of the file */
} Stored;

/* A view of this type and the stored shape, with no data yet. */
lk_view stored_view(const Stored *stored, lk_type type);

/* The encoding of the values that the stored numbers stand for. */
Encoding stored_values(const Stored *stored);

/* Whether the stored bytes are already those of a view of this type. */
bool stored_is_plain(const Stored *stored, lk_type type);

/* Converts `count` elements, from number `first` in the file's order on, and puts each in its place
 * in the array. It fails at a value that would not survive, and names it. */
bool stored_convert(const Stored *stored, const void *bytes, int64_t first, int64_t count,
                    const lk_view *array);
