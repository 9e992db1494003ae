#include "plan/stream.h"

#include "base/memory.h"
#include "base/numbers.h"

void stream_count(Stream *stream, Arena *arena, const Port *port, const int64_t *extent,
                  Place place) {
    lk_view *view = &stream->view;
    int rank = port->rank - 1;
    for (int axis = 0; axis < rank; axis++) {
        if (view->shape[0] > 0 && view->shape[axis + 1] != extent[axis])
            error_throw_as(
                arena->error, LK_ERROR_RUN, LK_FAULT_SHAPE, place,
                "mismatched extents: this item of '%s' has the shape %s, but the earlier "
                "ones have %s",
                port->name, shape_text(arena, extent, rank),
                shape_text(arena, view->shape + 1, rank));
        view->shape[axis + 1] = extent[axis];
    }
    view->shape[0]++;
}

static int64_t item_bytes(const Stream *stream, const Port *port) {
    return shape_elements(stream->view.shape + 1, port->rank - 1) * type_size(port->type);
}

static void reserve(Stream *stream, Error *error, int64_t bytes) {
    if (stream->view.data && bytes <= stream->capacity)
        return;
    int64_t capacity = most(bytes, stream->capacity + stream->capacity / 2);
    stream->view.data = error_need_for(error, memory_resize(stream->view.data, (size_t)capacity),
                                       "the items that a plan emits");
    stream->capacity = capacity;
}

void stream_reserve(Stream *stream, Error *error, const Port *port) {
    reserve(stream, error, stream->view.shape[0] * item_bytes(stream, port));
}

void *stream_add(Stream *stream, Arena *arena, const Port *port, const int64_t *extent,
                 bool gathered, Place place) {
    stream_count(stream, arena, port, extent, place);
    int64_t bytes = item_bytes(stream, port);
    int64_t at = gathered ? (stream->view.shape[0] - 1) * bytes : 0;
    reserve(stream, arena->error, at + bytes);
    return (char *)stream->view.data + at;
}

lk_view stream_shape(const Stream *stream, const Port *port) {
    lk_view view = stream->view;
    view.type = port->type;
    view.rank = port->rank;
    view.data = NULL;
    return view;
}

OwnedArray *stream_keep(Stream *stream, Error *error, const Port *port) {
    OwnedArray *stacked = stream->stacked;
    if (stacked) {
        *stream = (Stream){0};
        return stacked;
    }
    lk_view view = stream_shape(stream, port);
    view.data = stream->view.data ? stream->view.data : error_need(error, memory_new(0));
    *stream = (Stream){0};
    return owned_from_heap(error, view);
}

void stream_free(Stream *stream) {
    memory_free(stream->view.data);
    owned_release(stream->stacked);
    *stream = (Stream){0};
}
