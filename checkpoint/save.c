/* Writes the state of every call of a plan that is under way. */
#include <string.h>

#include "base/text.h"
#include "checkpoint/route.h"
#include "checkpoint/state.h"

typedef struct Written {
    const Value *value;
    SavedValue saved;
} Written;

typedef struct Saving {
    Checkpoint *checkpoint;
    Arena *arena;
    const Node *place;     /* of the innermost call */
    int64_t end;           /* of the arrays so far */
    LIST(Written) written; /* so that an array with several names is written once */
} Saving;

static const Node *place_of(const Saving *saving, const Frame *frame) {
    return frame->call ? frame->call : saving->place;
}

static Frame *next_frame(const Frame *frame) {
    return frame->call ? frame->callee : NULL;
}

static bool can_resume(Checkpoint *checkpoint, const Frame *frame, const Node *node) {
    if (!node->site)
        return false;
    FOR_EACH (blocked, checkpoint->blocked)
        if (*blocked == node && frame->depth)
            return false;
    Route route = find_route(&checkpoint->scratch, frame->interpreter.function,
                             (uint64_t)node->site->offset, frame->depth > 0);
    if (route.nests.count && route_end(&route) == node)
        return true;
    if (frame->depth)
        PUSH(&checkpoint->lasting, checkpoint->blocked, node);
    return false;
}

/* ---- Values ---- */

/* The name of the run's argument that a value still is, or null. */
static const char *argument_name(const Execution *execution, const Value *value) {
    for (int i = 0; i < execution->plan->parameters.count; i++) {
        const Argument *argument = &execution->arguments[i];
        const lk_view *view = &argument->view;
        if (view->rank == value->rank && view->type == value->type &&
            memcmp(view->shape, value->extent, sizeof(int64_t) * (size_t)view->rank) == 0 &&
            (value->owned ? value->owned == argument->owned
                          : value->host && value->host == view->data))
            return execution->plan->parameters.items[i].name;
    }
    return NULL;
}

static Location room_for(Saving *saving, SavedValue *saved) {
    saved->storage = STORED_IN_FILE;
    saved->offset = (uint64_t)saving->end;
    saving->end += view_bytes(&saved->view);
    return (Location){&saving->checkpoint->files.next, .offset = (int64_t)saved->offset};
}

static SavedValue save_array(Saving *saving, Value *value) {
    Checkpoint *checkpoint = saving->checkpoint;
    FOR_EACH (written, saving->written)
        if (written->value == value)
            return written->saved;
    SavedValue saved = {ROLE_VARIABLE, .view = value_view(value), .storage = STORED_AS_ARGUMENT,
                        .argument = argument_name(checkpoint->walker->execution, value)};
    if (!saved.argument)
        saved.checksum =
            add_up(checkpoint, write_value(checkpoint, room_for(saving, &saved), value));
    PUSH(saving->arena, saving->written, (Written){value, saved});
    return saved;
}

static SavedValue save_scalar(Saving *saving, const Frame *frame, const char *role,
                              const Node *node) {
    return saved_scalar(saving->arena, role, NULL, node->type, frame->interpreter.values[node->id]);
}

static void add_value(Saving *saving, SavedCall *call, const Declared *declared, SavedValue saved) {
    saved.name = declared->name;
    saved.place = (uint64_t)declared->offset;
    PUSH(saving->arena, call->values, saved);
}

static void save_declared(Saving *saving, Frame *frame, SavedCall *call, const Declared *declared) {
    if (declared->scalar)
        add_value(saving, call, declared,
                  save_scalar(saving, frame, ROLE_VARIABLE, declared->scalar));
    else if (site_needs(place_of(saving, frame)->site, declared->array))
        add_value(saving, call, declared, save_array(saving, value_of(frame, declared->array)));
    for (int axis = 0; axis < FILL_COUNT; axis++)
        if (declared->fill[axis])
            add_value(saving, call, declared,
                      save_scalar(saving, frame, text_format(saving->arena, ROLE_FILL, axis),
                                  declared->fill[axis]));
}

static Scalar scalar_argument(const Frame *frame, int number) {
    FOR_EACH_NODE (node, frame->interpreter.function->setup)
        if (node->op == OP_ARGUMENT && node->number == number)
            return frame->interpreter.values[node->id];
    return (Scalar){0};
}

/* What a plan was called with. Its arrays are variables by now, so only their shapes count. */
static void save_arguments(Saving *saving, const Frame *frame, SavedCall *call) {
    int scalars = 0;
    FOR_EACH (port, frame->interpreter.function->parameters) {
        SavedValue saved = {ROLE_ARGUMENT, port->name, .view = {port->type, .rank = port->rank}};
        for (int axis = 0; axis < port->rank; axis++)
            saved.view.shape[axis] = frame->interpreter.values[port->array->extent[axis]->id].whole;
        PUSH(saving->arena, call->values,
             port->rank ? saved
                        : saved_scalar(saving->arena, ROLE_ARGUMENT, port->name, port->type,
                                       scalar_argument(frame, scalars++)));
    }
}

/* The items of the run's own plan are in the log. */
static void save_streams(Saving *saving, const Frame *frame, SavedCall *call) {
    Checkpoint *checkpoint = saving->checkpoint;
    for (int i = 0; i < frame->stream_count; i++) {
        const Port *port = &frame->interpreter.function->results.items[i];
        if (!port->streamed)
            continue;
        SavedValue saved = {ROLE_EMITTED, port->name,
                            .view = stream_shape(&frame->streams[i], port)};
        ArrayShare items = {.view = saved.view};
        items.view.data = frame->streams[i].view.data;
        if (frame->depth)
            saved.checksum =
                add_up(checkpoint, write_share(checkpoint, room_for(saving, &saved), &items));
        PUSH(saving->arena, call->values, saved);
    }
}

/* ---- Calls ---- */

static void save_loops(Saving *saving, const LoopRun *run, SavedCall *call) {
    if (!run)
        return;
    save_loops(saving, run->outer, call);
    SavedLoop loop = {.place = (uint64_t)run->loop->site->offset};
    if (run->loop->op == OP_FOR)
        loop = (SavedLoop){loop.place, run->rounds.counter, run->rounds.step, run->rounds.left};
    PUSH(saving->arena, call->loops, loop);
}

static SavedCall save_call(Saving *saving, Frame *frame) {
    const Site *site = place_of(saving, frame)->site;
    SavedCall call = {frame->interpreter.function->name, .place = (uint64_t)site->offset};
    save_loops(saving, frame->innermost, &call);
    if (frame->depth)
        save_arguments(saving, frame, &call);
    for (const Declared *declared = site->declared; declared; declared = declared->earlier)
        save_declared(saving, frame, &call, declared);
    save_streams(saving, frame, &call);
    return call;
}

static void write_index(Saving *saving, const Index *index) {
    File *file = &saving->checkpoint->files.next;
    Bytes bytes = index_encode(saving->arena, index);
    Header header = {.version = FORMAT_VERSION,
                     .index_offset = (uint64_t)saving->end,
                     .index_bytes = bytes.count,
                     .index_checksum = checksum_bytes(bytes.data, bytes.count, 0)};
    memcpy(header.magic, STATE_MAGIC, MAGIC_BYTES);
    disk_write(file, saving->end, bytes.data, (int64_t)bytes.count);
    disk_write(file, 0, &header, sizeof header);
}

bool save_run(Checkpoint *checkpoint, const Node *place) {
    Walker *walker = checkpoint->walker;
    Files *files = &checkpoint->files;
    Saving saving = {checkpoint, &checkpoint->scratch, place, .end = HEADER_BYTES};
    arena_reset(saving.arena);
    for (const Frame *frame = &walker->root; frame; frame = next_frame(frame))
        if (!can_resume(checkpoint, frame, place_of(&saving, frame)))
            return false;
    settle(walker);
    files_have_committed(files, true);
    if (is_first_process(checkpoint))
        disk_create(&files->next, STATE_MAGIC);
    add_up(checkpoint, 0);
    if (!is_first_process(checkpoint))
        disk_open_to_write(&files->next);

    double progress = *checkpoint->options.progress;
    Index index = {checkpoint->identity, progress > 0 ? progress : 0,
                   .items_bytes = (uint64_t)checkpoint->items_bytes};
    for (Frame *frame = &walker->root; frame; frame = next_frame(frame))
        PUSH(saving.arena, index.calls, save_call(&saving, frame));
    if (!is_first_process(checkpoint)) { /* the first cannot wait for another machine's writes */
        disk_sync(&files->log);
        disk_sync(&files->next);
        disk_close(&files->next);
    }
    index.items_checksum = add_up(checkpoint, checkpoint->items_checksum);
    if (is_first_process(checkpoint)) {
        write_index(&saving, &index);
        files_commit(files);
    }
    checkpoint->saved_progress = walker->batch.progress;
    checkpoint->has_saved = true;
    return true;
}
