/* The error value, and the way out of deep code.
 *
 * Compiling and planning allocate only in arenas, or in state that their root frees. So they fail
 * by error_throw(), which unwinds to the nearest error_try(), and need no check at each call. Code
 * that holds a lock, or runs as a piece of shared work, returns a status instead. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>

#include "lockstep.h"

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* A place as its user knows it. A generated source may give those of its host's own files. */
typedef struct UserPlace {
    const char *file;
    int line, column; /* from 1, or 0 */
} UserPlace;

/* An `#at`. One with no file ends the one before. */
typedef struct AtMark {
    int offset;
    UserPlace where;
    const struct AtMark *earlier;
} AtMark;

typedef struct Source {
    const char *name;
    const char *text; /* ends in a NUL */
    const AtMark *last_mark;
} Source;

/* A place in a source. Without a source it is nowhere. */
typedef struct Place {
    const Source *source;
    int offset; /* in bytes */
} Place;

#define NOWHERE ((Place){0})

typedef struct Position {
    int line, column; /* from 1; columns count characters */
    const char *line_text;
    int line_length; /* in bytes, without the line's end */
} Position;

Position place_position(Place place);
/* The place must have a source. */
UserPlace user_place(Place place);

enum { NAME_ROOM_IN_ERROR = 256 };

/* As in an lk_error. */
typedef struct FaultValues {
    lk_fault kind;
    char function[NAME_ROOM_IN_ERROR], array[NAME_ROOM_IN_ERROR];
    int cell_rank, rank, index_count;
    int64_t cell[LK_MAX_RANK], index[LK_MAX_RANK], shape[LK_MAX_RANK];
} FaultValues;

/* Holds its texts, so that it can be filled with no memory left, and outlives the source. */
typedef struct Error {
    lk_status status;
    int line, column;
    char file[400];
    FaultValues fault;
    char cause[1024];
    char message[2048];  /* the place, the cause, the source line and a caret */
    bool lacks_counters; /* of the plan's loops, which its walker is to add */
    jmp_buf *handler;
} Error;

/* Fills the error, and returns `status`. */
PRINTF_LIKE(4, 5)
lk_status error_set(Error *error, lk_status status, Place place, const char *format, ...);

/* Adds to the end of the cause. */
void error_extend(Error *error, const char *more);

/* Calls `body`, and returns the status that it threw, or LK_OK. */
lk_status error_try(Error *error, void (*body)(void *context), void *context);

PRINTF_LIKE(4, 5)
_Noreturn void error_throw(Error *error, lk_status status, Place place, const char *format, ...);
/* The same, for a failure of a known kind. */
PRINTF_LIKE(5, 6)
_Noreturn void error_throw_as(Error *error, lk_status status, lk_fault kind, Place place,
                              const char *format, ...);
/* Throws what is already in the error. */
_Noreturn void error_rethrow(Error *error);

#define OWN_RECORDS "Lockstep's own records"

/* Fills the error with how much memory was wanted, and for what, as in "an array". */
lk_status error_set_out_of_memory(Error *error, int64_t bytes, const char *purpose);
_Noreturn void throw_over_limit(Error *error, int64_t needed, int64_t limit, const char *purpose);
_Noreturn void throw_out_of_memory(Error *error, int64_t bytes, const char *purpose);

/* Each returns `block`, which came from base/memory.h, or throws if it is null. */
void *error_need_for(Error *error, void *block, const char *purpose);
void *error_need(Error *error, void *block); /* for OWN_RECORDS */
