#include "checkpoint/format.h"

#include <string.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "graph/graph.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");
_Static_assert(sizeof(Header) == HEADER_BYTES, "the header is copied as it lies");

void throw_damaged(Error *error, const char *name, const char *fault) {
    error_throw(error, LK_ERROR_CHECKPOINT, NOWHERE,
                "the checkpoint %s is damaged: %s; remove it to start again", name, fault);
}

/* ---- Writing ---- */

typedef struct Encoder {
    Arena *arena;
    LIST(char) bytes;
} Encoder;

static void put_raw(Encoder *encoder, const void *data, size_t count) {
    for (size_t i = 0; i < count; i++)
        PUSH(encoder->arena, encoder->bytes, ((const char *)data)[i]);
}

static void put_number(Encoder *encoder, uint64_t number) {
    put_raw(encoder, &number, sizeof number);
}

static void put_bytes(Encoder *encoder, const void *data, size_t count) {
    put_number(encoder, count);
    put_raw(encoder, data, count);
}

static void put_text(Encoder *encoder, const char *text) {
    put_bytes(encoder, text, strlen(text));
}

static void put_value(Encoder *encoder, const SavedValue *value) {
    put_text(encoder, value->role);
    put_text(encoder, value->name);
    put_number(encoder, value->place);
    put_text(encoder, type_name(value->view.type));
    put_number(encoder, (uint64_t)value->view.rank);
    for (int axis = 0; axis < value->view.rank; axis++)
        put_number(encoder, (uint64_t)value->view.shape[axis]);
    put_number(encoder, value->storage);
    if (value->storage == STORED_IN_INDEX)
        put_bytes(encoder, value->view.data, (size_t)type_size(value->view.type));
    else if (value->storage == STORED_AS_ARGUMENT)
        put_text(encoder, value->argument);
    else
        put_number(encoder, value->checksum);
    if (value->storage == STORED_IN_FILE)
        put_number(encoder, value->offset);
}

static void put_values(Encoder *encoder, SavedValues values) {
    put_number(encoder, (uint64_t)values.count);
    FOR_EACH (value, values)
        put_value(encoder, value);
}

static void put_call(Encoder *encoder, const SavedCall *call) {
    put_text(encoder, call->plan);
    put_number(encoder, call->place);
    put_number(encoder, (uint64_t)call->loops.count);
    FOR_EACH (loop, call->loops) {
        put_number(encoder, loop->place);
        put_number(encoder, loop->next);
        put_number(encoder, loop->step);
        put_number(encoder, loop->left);
    }
    put_values(encoder, call->values);
}

Bytes index_encode(Arena *arena, const Index *index) {
    Encoder encoder = {.arena = arena};
    const Identity *identity = &index->identity;
    put_number(&encoder, identity->source);
    put_text(&encoder, identity->plan);
    put_text(&encoder, identity->math);
    put_number(&encoder, (uint64_t)identity->defines.count);
    FOR_EACH (define, identity->defines)
        put_text(&encoder, *define);
    put_values(&encoder, identity->arguments);
    put_raw(&encoder, &index->progress, sizeof index->progress);
    put_number(&encoder, index->items_bytes);
    put_number(&encoder, index->items_checksum);
    put_number(&encoder, (uint64_t)index->calls.count);
    FOR_EACH (call, index->calls)
        put_call(&encoder, call);
    return (Bytes){encoder.bytes.items, (size_t)encoder.bytes.count};
}

/* ---- Reading ---- */

typedef struct Decoder {
    Arena *arena;
    const char *name;
    Bytes left;
    uint64_t data_end;
} Decoder;

static void require(const Decoder *decoder, bool holds) {
    if (!holds)
        throw_damaged(decoder->arena->error, decoder->name, "its index is malformed");
}

static const char *take_raw(Decoder *decoder, uint64_t count) {
    require(decoder, count <= decoder->left.count);
    decoder->left.data += count;
    decoder->left.count -= count;
    return decoder->left.data - count;
}

static uint64_t take_number(Decoder *decoder) {
    uint64_t number = 0;
    memcpy(&number, take_raw(decoder, sizeof number), sizeof number);
    return number;
}

static uint64_t take_up_to(Decoder *decoder, uint64_t highest) {
    uint64_t number = take_number(decoder);
    require(decoder, number <= highest);
    return number;
}

static const char *take_text(Decoder *decoder) {
    uint64_t length = take_number(decoder);
    return arena_string(decoder->arena, take_raw(decoder, length), length);
}

static Type take_type(Decoder *decoder) {
    const char *name = take_text(decoder);
    for (int type = 0; type < TYPE_COUNT; type++)
        if (strcmp(name, type_name((Type)type)) == 0)
            return (Type)type;
    error_throw(decoder->arena->error, LK_ERROR_CHECKPOINT, NOWHERE,
                "the checkpoint %s holds the type '%.20s', which Lockstep " LK_VERSION " lacks",
                decoder->name, name);
}

static SavedValue take_value(Decoder *decoder) {
    SavedValue value = {.role = take_text(decoder)};
    lk_view *view = &value.view;
    value.name = take_text(decoder);
    value.place = take_number(decoder);
    view->type = take_type(decoder);
    view->rank = (int)take_up_to(decoder, LK_MAX_RANK);
    for (int axis = 0; axis < view->rank; axis++)
        view->shape[axis] = (int64_t)take_up_to(decoder, axis ? INT32_MAX : INT64_MAX);
    value.storage = (Storage)take_up_to(decoder, STORED_AS_ARGUMENT);
    if (value.storage == STORED_IN_INDEX) {
        size_t size = (size_t)type_size(view->type);
        require(decoder, view->rank == 0 && take_number(decoder) == size);
        view->data = arena_copy(decoder->arena, take_raw(decoder, size), size);
    } else if (value.storage == STORED_AS_ARGUMENT) {
        value.argument = take_text(decoder);
    } else {
        value.checksum = take_number(decoder);
    }
    if (value.storage == STORED_IN_FILE) {
        value.offset = take_up_to(decoder, decoder->data_end);
        require(decoder, (uint64_t)view_bytes(view) <= decoder->data_end - value.offset);
    }
    return value;
}

/* A list's count needs no check: each item takes some of the bytes that are left. */
static SavedValues take_values(Decoder *decoder) {
    SavedValues values = {0};
    for (uint64_t count = take_number(decoder); count; count--)
        PUSH(decoder->arena, values, take_value(decoder));
    return values;
}

static SavedCall take_call(Decoder *decoder) {
    SavedCall call = {.plan = take_text(decoder)};
    call.place = take_number(decoder);
    for (uint64_t count = take_number(decoder); count; count--) {
        SavedLoop loop = {.place = take_number(decoder)};
        loop.next = take_number(decoder);
        loop.step = take_number(decoder);
        loop.left = take_number(decoder);
        PUSH(decoder->arena, call.loops, loop);
    }
    call.values = take_values(decoder);
    return call;
}

Index index_decode(Arena *arena, const char *name, Bytes bytes, uint64_t data_end) {
    Decoder decoder = {arena, name, bytes, data_end};
    Index index = {.identity.source = take_number(&decoder)};
    index.identity.plan = take_text(&decoder);
    index.identity.math = take_text(&decoder);
    for (uint64_t count = take_number(&decoder); count; count--)
        PUSH(arena, index.identity.defines, take_text(&decoder));
    index.identity.arguments = take_values(&decoder);
    memcpy(&index.progress, take_raw(&decoder, sizeof index.progress), sizeof index.progress);
    index.items_bytes = take_up_to(&decoder, INT64_MAX);
    index.items_checksum = take_number(&decoder);
    for (uint64_t count = take_number(&decoder); count; count--)
        PUSH(arena, index.calls, take_call(&decoder));
    require(&decoder,
            index.calls.count && !decoder.left.count && index.progress >= 0 && index.progress <= 1);
    return index;
}

/* ---- Checksums ---- */

uint64_t checksum_bytes(const void *data, size_t count, uint64_t seed) {
    return XXH3_64bits_withSeed(data, count, seed);
}

int64_t view_row_bytes(const lk_view *view) {
    lk_view row = *view;
    row.shape[0] = 1;
    return view_bytes(&row);
}

Stripe stripe_after(Stripe last, int64_t end) {
    Stripe next = {last.row_bytes, .start = last.start + last.bytes};
    if (next.start < end)
        next.bytes = next.row_bytes <= PIECE_BYTES
                         ? least(round_down(PIECE_BYTES, next.row_bytes), end - next.start)
                         : least(PIECE_BYTES, next.row_bytes - next.start % next.row_bytes);
    return next;
}

uint64_t checksum_stripe(const void *data, Stripe stripe, uint64_t base) {
    int64_t piece = least(stripe.row_bytes, stripe.bytes);
    uint64_t sum = 0;
    for (int64_t at = 0; at < stripe.bytes; at += piece)
        sum += checksum_bytes((const char *)data + at, (size_t)piece,
                              base + (uint64_t)(stripe.start + at));
    return sum;
}
