/* The items that a plan has emitted to one result. */
#pragma once

#include "graph/graph.h"
#include "plan/owned.h"

/* Starts as `{0}`. */
typedef struct Stream {
    lk_view view; /* of all the items; its data is those that are gathered */
    int64_t capacity;
    LIST(Value *) on_device; /* the last items, which are held and not yet gathered */
    OwnedArray *stacked;     /* all of them, if they ended there; or null */
} Stream;

/* Counts one more item, which must have the shape of the earlier ones, and returns room for it. If
 * it is not to be `gathered`, that room is reused. */
void *stream_add(Stream *stream, Arena *arena, const Port *port, const int64_t *extent,
                 bool gathered, Place place);
/* Makes room for all the gathered items that have been counted. */
void stream_reserve(Stream *stream, Error *error, const Port *port);
/* Counts an item, with no room for it. */
void stream_count(Stream *stream, Arena *arena, const Port *port, const int64_t *extent,
                  Place place);

/* The shape of all the items so far, with no data. */
lk_view stream_shape(const Stream *stream, const Port *port);
/* Hands over the gathered items, and leaves the stream empty. */
OwnedArray *stream_keep(Stream *stream, Error *error, const Port *port);
void stream_free(Stream *stream);
