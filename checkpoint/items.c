/* No host could take an item and have that noted in one act. So the checkpoint keeps the items
 * itself, and a resumed run emits them all again before it goes on. They are added to a log of
 * their own, so that saving costs no more as they grow. */
#include <string.h>

#include "checkpoint/state.h"

static bool emits(const Function *plan) {
    FOR_EACH (port, plan->results)
        if (port->streamed)
            return true;
    return false;
}

void open_log(Checkpoint *checkpoint, const Index *index) {
    File *log = &checkpoint->files.log;
    if (!emits(checkpoint->walker->execution->plan))
        return;
    bool is_new = !index || index->items_bytes <= MAGIC_BYTES;
    checkpoint->items_bytes = is_new ? MAGIC_BYTES : (int64_t)index->items_bytes;
    checkpoint->items_checksum =
        !is_new && is_first_process(checkpoint) ? index->items_checksum : 0;
    if (is_first_process(checkpoint) && is_new) {
        disk_create(log, ITEMS_MAGIC);
    } else if (is_first_process(checkpoint)) {
        disk_open_to_write(log);
        disk_truncate(log, checkpoint->items_bytes);
    }
    add_up(checkpoint, 0);
    if (!is_first_process(checkpoint))
        disk_open_to_write(log);
}

static Location next_in_log(File *file, int64_t *end, int64_t bytes) {
    Location location = {file, *end, (uint64_t)*end};
    *end += bytes;
    return location;
}

static ArrayShare tag_at(uint32_t *result) {
    return (ArrayShare){.view = {LK_U32, .data = result}};
}

void log_item(Checkpoint *checkpoint, int result, const ArrayShare *item) {
    File *log = &checkpoint->files.log;
    int64_t *end = &checkpoint->items_bytes;
    uint32_t number = (uint32_t)result;
    ArrayShare tag = tag_at(&number);
    int64_t bytes =
        item->is_split ? item->all_rows * view_row_bytes(&item->view) : view_bytes(&item->view);
    checkpoint->items_checksum +=
        write_share(checkpoint, next_in_log(log, end, sizeof number), &tag);
    checkpoint->items_checksum += write_share(checkpoint, next_in_log(log, end, bytes), item);
}

/* ---- Replaying ---- */

static lk_view item_of(const lk_view *stream) {
    lk_view item = {stream->type, .rank = stream->rank - 1};
    memcpy(item.shape, stream->shape + 1, sizeof *item.shape * (size_t)item.rank);
    return item;
}

/* Each rank checks an equal part of a large item. */
static ArrayShare part_to_check(const Checkpoint *checkpoint, lk_view item) {
    const Ranked *ranked = checkpoint->ranked;
    if (!ranked || view_bytes(&item) < PIECE_BYTES)
        return (ArrayShare){.view = item};
    int64_t rows = item.shape[0], first = rows * ranked->own / ranked->processes;
    item.shape[0] = rows * (ranked->own + 1) / ranked->processes - first;
    return (ArrayShare){item, first, rows, true};
}

/* No item may reach the host before all are known to be whole. */
static void check_log(Checkpoint *checkpoint, const Index *index, const lk_view *streams) {
    File *file = &checkpoint->files.items;
    int results = checkpoint->walker->execution->plan->results.count;
    int64_t *counts = NEW_ARRAY(&checkpoint->reading, int64_t, results);
    char magic[MAGIC_BYTES];
    if (!disk_open_to_read(file))
        error_throw(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the checkpoint %s needs its emitted items, and %s is missing",
                    checkpoint->files.state.name, file->name);
    disk_read(file, 0, magic, sizeof magic);
    bool is_whole = memcmp(magic, ITEMS_MAGIC, sizeof magic) == 0;
    uint64_t sum = 0;
    int64_t at = MAGIC_BYTES;
    while (is_whole && at < (int64_t)index->items_bytes) {
        uint32_t result = 0;
        ArrayShare tag = tag_at(&result);
        interpreter_poll(&checkpoint->walker->root.interpreter);
        sum += read_share(checkpoint, next_in_log(file, &at, sizeof result), &tag);
        is_whole = result < (uint32_t)results && counts[result]++ < streams[result].shape[0];
        if (!is_whole)
            break;
        lk_view item = item_of(&streams[result]);
        ArrayShare part = part_to_check(checkpoint, item);
        sum += read_share(checkpoint, next_in_log(file, &at, view_bytes(&item)), &part);
    }
    for (int i = 0; i < results; i++)
        is_whole &= counts[i] == streams[i].shape[0];
    if (add_up(checkpoint, sum) != index->items_checksum || !is_whole ||
        at != (int64_t)index->items_bytes)
        throw_damaged(checkpoint->error, checkpoint->files.state.name,
                      "its emitted items do not match their checksum");
}

static void replay_item(Checkpoint *checkpoint, Location from, int result, lk_view view) {
    Walker *walker = checkpoint->walker;
    Node append = {OP_APPEND, .number = result};
    Item item = {&walker->root, .append = &append};
    Scalar element = {0};
    ArrayShare share = {.view = {view.type, .data = &element}};
    if (view.rank) {
        item.array = batch_value(&walker->batch, view.type, view.rank, view.shape);
        share = adopt_value(checkpoint, item.array);
    }
    read_share(checkpoint, from, &share);
    item.scalar.scalar = scalar_load(view.type, &element);
    pass_on(&item, NULL);
    batch_release(&walker->batch, item.array);
}

void replay_items(Checkpoint *checkpoint, const Index *index, const lk_view *streams) {
    File *file = &checkpoint->files.items;
    if (index->items_bytes <= MAGIC_BYTES)
        return;
    check_log(checkpoint, index, streams);
    for (int64_t at = MAGIC_BYTES; at < (int64_t)index->items_bytes;) {
        uint32_t result = 0;
        interpreter_poll(&checkpoint->walker->root.interpreter);
        disk_read(file, next_in_log(file, &at, sizeof result).offset, &result, sizeof result);
        if (result >= (uint32_t)checkpoint->walker->execution->plan->results.count ||
            !streams[result].rank)
            throw_damaged(checkpoint->error, file->name, "it changed while it was read");
        lk_view item = item_of(&streams[result]);
        replay_item(checkpoint, next_in_log(file, &at, view_bytes(&item)), (int)result, item);
    }
    disk_close(file);
}
