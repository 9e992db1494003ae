#include "backends/webgpu/transfer.h"

#include <string.h>

#include "base/numbers.h"

enum {
    WORD = 4,                /* WebGPU copies nothing less */
    LARGEST_WRITE = 1 << 20, /* that goes through the queue's own staging, with no submit */
    SMALLEST_PIECE = 2 << 20,
    PIECES = 8, /* that a transfer has if it can, since the first and last overlap nothing */
    MOST_COPIES = MOST_READBACKS + 64
};

static int64_t piece_bytes(int64_t bytes) {
    int64_t piece = SMALLEST_PIECE;
    while (piece < LARGEST_STAGE && piece * PIECES < bytes)
        piece *= 2;
    return piece;
}

static Stage *stage_for(Encoder *encoder, Direction direction, int64_t piece) {
    if (!encoder->staging)
        encoder->staging = staging_take(encoder->device, encoder->error);
    return &encoder->staging->stages[direction][piece % STAGES];
}

static void end_transfer(Encoder *encoder) {
    if (encoder->staging)
        staging_return(encoder->device, encoder->staging);
    encoder->staging = NULL;
}

static char *await_stage(Encoder *encoder, const Stage *stage, Direction direction, int64_t bytes) {
    ticket_wait(stage->mapping, encoder->device, encoder->error, encoder->stop, encoder->deadline);
    return stage_memory(stage, direction, bytes, encoder->device, encoder->error);
}

/* ---- Uploads ---- */

static void write_through_queue(Encoder *encoder, const Buffer *buffer, const char *data,
                                int64_t bytes) {
    WGPUQueue queue = encoder->device->queue;
    size_t whole = (size_t)round_down(bytes, WORD), rest = (size_t)bytes - whole;
    char last[WORD] = {0};
    if (whole)
        wgpuQueueWriteBuffer(queue, buffer->handles[0], 0, data, whole);
    if (rest)
        wgpuQueueWriteBuffer(queue, buffer->handles[0], whole, memcpy(last, data + whole, rest),
                             WORD);
    device_check_allocation(encoder->device, encoder->error, bytes, "an upload", NOWHERE);
}

/* A piece never spans two parts of a buffer, since their sizes are powers of two. */
void upload(Encoder *encoder, const Buffer *buffer, const void *data, int64_t bytes) {
    if (bytes <= LARGEST_WRITE) {
        write_through_queue(encoder, buffer, data, bytes);
        return;
    }
    int64_t size = piece_bytes(bytes);
    for (int64_t at = 0; at < bytes; at += size) {
        int64_t own = least(bytes - at, size), words = round_up(own, WORD);
        Stage *stage = stage_for(encoder, TO_DEVICE, encoder->uploads++);
        stage_reserve(stage, TO_DEVICE, words, encoder->device, encoder->error);
        device_copy(encoder->device, await_stage(encoder, stage, TO_DEVICE, words),
                    (const char *)data + at, (size_t)own);
        stage_unmap(stage);
        wgpuCommandEncoderCopyBufferToBuffer(encoder_commands(encoder), stage->handle, 0,
                                             buffer->handles[at / buffer->part_bytes],
                                             (uint64_t)(at % buffer->part_bytes), (uint64_t)words);
        encoder_submit(encoder);
        stage_map(stage, TO_DEVICE, encoder->error);
    }
    end_transfer(encoder);
}

/* ---- Downloads ---- */

/* Downloads, or parts of them, that share a stage. */
typedef struct Piece {
    Download copies[MOST_COPIES];
    int count;
    int64_t bytes;
} Piece;

/* What is still to be put in a piece. */
typedef struct Backlog {
    const Download *next, *end;
    int64_t done; /* bytes of the next */
} Backlog;

static int64_t staged_bytes(const Download *copy) {
    return round_up(copy->offset % WORD + copy->bytes, WORD);
}

static void fill_piece(Piece *piece, Backlog *backlog, int64_t room) {
    piece->bytes = piece->count = 0;
    while (backlog->next < backlog->end && piece->count < MOST_COPIES && piece->bytes < room) {
        const Download *whole = backlog->next;
        int64_t offset = whole->offset + backlog->done, part = whole->from->part_bytes;
        int64_t bytes = least(least(whole->bytes - backlog->done, part - offset % part),
                              room - piece->bytes - offset % WORD);
        if (bytes) {
            Download *copy = &piece->copies[piece->count++];
            *copy = (Download){whole->from, offset, bytes, (char *)whole->into + backlog->done};
            piece->bytes += staged_bytes(copy);
        }
        backlog->done += bytes;
        if (backlog->done == whole->bytes)
            *backlog = (Backlog){whole + 1, backlog->end, 0};
    }
}

static void send_for(Encoder *encoder, const Piece *piece, Stage *stage) {
    stage_reserve(stage, TO_HOST, piece->bytes, encoder->device, encoder->error);
    int64_t at = 0;
    for (const Download *copy = piece->copies; copy < piece->copies + piece->count; copy++) {
        int64_t part = copy->from->part_bytes;
        wgpuCommandEncoderCopyBufferToBuffer(
            encoder_commands(encoder), copy->from->handles[copy->offset / part],
            (uint64_t)round_down(copy->offset % part, WORD), stage->handle, (uint64_t)at,
            (uint64_t)staged_bytes(copy));
        at += staged_bytes(copy);
    }
    encoder_submit(encoder);
    stage_map(stage, TO_HOST, encoder->error);
}

static void receive(Encoder *encoder, const Piece *piece, Stage *stage) {
    const char *staged = await_stage(encoder, stage, TO_HOST, piece->bytes);
    for (const Download *copy = piece->copies; copy < piece->copies + piece->count; copy++) {
        device_copy(encoder->device, copy->into, staged + copy->offset % WORD, (size_t)copy->bytes);
        staged += staged_bytes(copy);
    }
    stage_unmap(stage);
}

void download(Encoder *encoder, const Download *downloads, int count) {
    Piece piece;
    Backlog to_send = {downloads, downloads + count, 0}, to_receive = to_send;
    int64_t bytes = 0, sent = 0, received = 0;
    for (int i = 0; i < count; i++)
        bytes += downloads[i].bytes;
    int64_t room = piece_bytes(bytes);
    do {
        for (; sent - received < least(STAGES, encoder->most_in_flight); sent++) {
            fill_piece(&piece, &to_send, room);
            if (!piece.count)
                break;
            send_for(encoder, &piece, stage_for(encoder, TO_HOST, sent));
        }
        fill_piece(&piece, &to_receive, room);
        if (piece.count)
            receive(encoder, &piece, stage_for(encoder, TO_HOST, received++));
    } while (piece.count);
    encoder->queued_seconds = 0;
    end_transfer(encoder);
}
