/* An array as a file stores it, and the copying of its elements into the form that a plan takes. */
#pragma once

#include "cli/formats/element.h"

typedef struct Stored {
    const char *path; /* for messages */
    Encoding encoding;
    int rank;
    int64_t shape[LK_MAX_RANK];
    bool fortran_order;
    unsigned white;    /* a picture's greatest grey value */
    int64_t first_row; /* for messages, where this describes only some rows of the file */
} Stored;

/* A view of this type and the stored shape, with no data yet. */
lk_view stored_view(const Stored *stored, lk_type type);

/* Whether the stored bytes are already those of a view of this type. */
bool stored_is_plain(const Stored *stored, lk_type type);

/* Converts `count` elements, from number `first` in the file's order on, and puts each in its place
 * in the array. It fails at a value that would not survive, and names it. */
bool stored_convert(const Stored *stored, const void *bytes, int64_t first, int64_t count,
                    const lk_view *array);
