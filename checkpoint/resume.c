/* Reads a saved state, puts the walker where that was, and walks on to the plan's end. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "checkpoint/route.h"
#include "checkpoint/state.h"
#include "ir/work.h"

typedef struct Loaded {
    const SavedValue *saved;
    Value *value; /* held until the walker has arrived */
} Loaded;

typedef struct Resuming {
    Checkpoint *checkpoint;
    Arena *arena;
    Index index;
    LIST(Value *) arguments; /* the run's arrays, held likewise */
    LIST(Loaded) loaded;
    lk_view *streams; /* of the run's own plan */
} Resuming;

/* One frame's way to its saved place. */
typedef struct Journey {
    Resuming *resuming;
    Frame *frame;
    const SavedCall *saved;
    Route route;
    int loops; /* that have been entered */
} Journey;

static void require(const Resuming *resuming, bool holds, const char *name) {
    const Checkpoint *checkpoint = resuming->checkpoint;
    if (!holds)
        throw_damaged(
            checkpoint->error, checkpoint->files.state.name,
            text_format(resuming->arena, "what it has for '%s' does not fit the program", name));
}

/* ---- The file ---- */

static Header read_header(Checkpoint *checkpoint) {
    File *file = &checkpoint->files.state;
    uint64_t size = (uint64_t)disk_size(file);
    Header header = {0};
    disk_read(file, 0, &header, least((int64_t)size, sizeof header));
    if (memcmp(header.magic, STATE_MAGIC, (size_t)least((int64_t)size, MAGIC_BYTES)) != 0)
        error_throw(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "%s is not a checkpoint, or its start is damaged; give this run another path",
                    file->name);
    if (size >= sizeof header && (!header.version || header.version > FORMAT_VERSION))
        error_throw(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the checkpoint %s has format version %" PRIu64 ", and Lockstep " LK_VERSION
                    " reads none after %d: it is from a later release, or is damaged",
                    file->name, header.version, FORMAT_VERSION);
    if (size < sizeof header || header.index_offset > size ||
        header.index_bytes > size - header.index_offset)
        throw_damaged(checkpoint->error, file->name, "it has been cut short");
    if (header.index_offset + header.index_bytes != size)
        throw_damaged(checkpoint->error, file->name, "it goes on past its end");
    return header;
}

/* Returns false if there is no file. */
static bool read_index(Checkpoint *checkpoint, Index *index) {
    File *file = &checkpoint->files.state;
    Header header = disk_open_to_read(file) ? read_header(checkpoint) : (Header){0};
    if (checkpoint->ranked && add_up(checkpoint, header.index_checksum) !=
                                  header.index_checksum * (uint64_t)checkpoint->ranked->processes)
        error_throw(checkpoint->error, LK_ERROR_CHECKPOINT, NOWHERE,
                    "the ranks do not all see the same checkpoint %s; put it in a folder that "
                    "they share",
                    file->name);
    if (!header.version)
        return false;
    char *bytes = arena_alloc(&checkpoint->reading, header.index_bytes);
    disk_read(file, (int64_t)header.index_offset, bytes, (int64_t)header.index_bytes);
    if (checksum_bytes(bytes, header.index_bytes, 0) != header.index_checksum)
        throw_damaged(checkpoint->error, file->name, "its index does not match its checksum");
    *index = index_decode(&checkpoint->reading, file->name, (Bytes){bytes, header.index_bytes},
                          header.index_offset);
    return true;
}

/* ---- Values ---- */

/* The type and rank of `like` are those that it must have. */
static const SavedValue *find_value(const Journey *journey, const char *role, const char *name,
                                    int place, lk_view like) {
    const SavedValue *found = NULL;
    FOR_EACH (saved, journey->saved->values)
        if (saved->place == (uint64_t)place && strcmp(saved->name, name) == 0 &&
            strcmp(saved->role, role) == 0)
            found = saved;
    require(journey->resuming,
            found && found->view.type == like.type && found->view.rank == like.rank &&
                (like.rank || found->storage == STORED_IN_INDEX) &&
                (found->view.shape[0] <= INT32_MAX || strcmp(role, ROLE_EMITTED) == 0),
            name);
    return found;
}

static void read_elements(Resuming *resuming, const SavedValue *saved, const ArrayShare *share) {
    Checkpoint *checkpoint = resuming->checkpoint;
    Location from = {&checkpoint->files.state, .offset = (int64_t)saved->offset};
    if (add_up(checkpoint, read_share(checkpoint, from, share)) != saved->checksum)
        throw_damaged(
            checkpoint->error, from.file->name,
            text_format(resuming->arena, "'%s' does not match its checksum", saved->name));
}

/* The value of an argument, or of an array that has been read under another name; or null. */
static Value *find_loaded(const Resuming *resuming, const SavedValue *saved) {
    if (saved->storage == STORED_AS_ARGUMENT)
        FOR_EACH (port, resuming->checkpoint->walker->execution->plan->parameters)
            if (port->rank && strcmp(port->name, saved->argument) == 0)
                return resuming->arguments.items[port->array->slot];
    FOR_EACH (loaded, resuming->loaded)
        if (saved->storage == STORED_IN_FILE && loaded->saved->offset == saved->offset &&
            view_bytes(&saved->view) && value_bytes(loaded->value))
            return loaded->value;
    return NULL;
}

/* Returns a new hold. */
static Value *load_array(Resuming *resuming, const SavedValue *saved) {
    const lk_view *view = &saved->view;
    Value *value = find_loaded(resuming, saved);
    if (!value) {
        require(resuming, saved->storage == STORED_IN_FILE, saved->name);
        value =
            batch_value(&resuming->checkpoint->walker->batch, view->type, view->rank, view->shape);
        PUSH(resuming->arena, resuming->loaded, (Loaded){saved, value});
        ArrayShare share = adopt_value(resuming->checkpoint, value);
        read_elements(resuming, saved, &share);
    }
    require(resuming,
            value->type == view->type && value->rank == view->rank &&
                memcmp(value->extent, view->shape, sizeof(int64_t) * (size_t)view->rank) == 0,
            saved->name);
    value->holders++;
    return value;
}

static void restore_scalar(const Journey *journey, const char *role, const Declared *declared,
                           const Node *node) {
    const SavedValue *saved =
        find_value(journey, role, declared->name, declared->offset, (lk_view){.type = node->type});
    if (!node->invariant)
        journey->frame->interpreter.values[node->id] = scalar_load(node->type, saved->view.data);
}

static void restore_declared(const Journey *journey, const Declared *declared) {
    const Array *array = declared->array;
    if (declared->scalar)
        restore_scalar(journey, ROLE_VARIABLE, declared, declared->scalar);
    else if (site_needs(route_end(&journey->route)->site, array))
        assign(journey->frame, array,
               load_array(journey->resuming,
                          find_value(journey, ROLE_VARIABLE, declared->name, declared->offset,
                                     (lk_view){array->type, .rank = array->rank})));
    for (int axis = 0; axis < FILL_COUNT; axis++)
        if (declared->fill[axis])
            restore_scalar(journey, text_format(journey->resuming->arena, ROLE_FILL, axis),
                           declared, declared->fill[axis]);
}

static void restore_stream(const Journey *journey, int result) {
    Resuming *resuming = journey->resuming;
    Frame *frame = journey->frame;
    const Port *port = &frame->interpreter.function->results.items[result];
    const SavedValue *saved =
        find_value(journey, ROLE_EMITTED, port->name, 0, (lk_view){port->type, .rank = port->rank});
    if (frame->depth == 0) {
        resuming->streams[result] = saved->view;
        return;
    }
    require(resuming, saved->storage == STORED_IN_FILE, port->name);
    Stream *stream = &frame->streams[result];
    stream->view = saved->view;
    stream->capacity = view_bytes(&saved->view);
    stream->view.data = error_need_for(resuming->arena->error, memory_new((size_t)stream->capacity),
                                       "the items that a plan emits");
    read_elements(resuming, saved, &(ArrayShare){.view = stream->view});
}

/* ---- The way there. Like interpret_block(), these return what an exit is leaving ---- */

static void resume_frame(Resuming *resuming, Frame *frame);
static const Node *follow_route(Journey *journey, int depth);

static void arrive(Resuming *resuming) {
    Checkpoint *checkpoint = resuming->checkpoint;
    Walker *walker = checkpoint->walker;
    Batch *batch = &walker->batch;
    settle(walker);
    FOR_EACH (loaded, resuming->loaded)
        batch_release(batch, loaded->value);
    FOR_EACH (argument, resuming->arguments)
        batch_release(batch, *argument);
    disk_close(&checkpoint->files.state);
    replay_items(checkpoint, &resuming->index, resuming->streams);
    open_log(checkpoint, &resuming->index);
    batch->progress = batch->before = checkpoint->saved_progress;
    backend_of(walker)->replaying =
        batch->replay_from >= 0 && batch->progress.steps >= batch->replay_from;
    checkpoint->look_steps = batch->round_first_step = batch->progress.steps;
    checkpoint->is_resuming = false;
}

/* The callee's setup block reads only the shapes of its arrays, so they need no elements. */
static void resume_call(const Journey *journey, const Node *node) {
    Resuming *resuming = journey->resuming;
    Frame *frame = journey->frame;
    Batch *batch = &frame->walker->batch;
    const Function *callee = node->call->callee;
    require(resuming, frame->depth + 1 < resuming->index.calls.count, callee->name);
    Journey inner = {resuming, .saved = journey->saved + 1};
    settle(frame->walker);
    frame->scalars.count = frame->values.count = 0;
    FOR_EACH (port, callee->parameters) {
        const SavedValue *saved = find_value(&inner, ROLE_ARGUMENT, port->name, 0,
                                             (lk_view){port->type, .rank = port->rank});
        if (port->rank)
            PUSH(&batch->lasting, frame->values,
                 batch_value(batch, port->type, port->rank, saved->view.shape));
        else
            PUSH(&batch->lasting, frame->scalars, scalar_load(port->type, saved->view.data));
    }
    Frame *called = begin_call(frame, node);
    FOR_EACH (value, frame->values)
        batch_release(batch, *value);
    resume_frame(resuming, called);
    end_call(frame, node);
}

static const Node *resume_loop(Journey *journey, int depth) {
    Frame *frame = journey->frame;
    Walker *walker = frame->walker;
    const Node *loop = journey->route.nests.items[depth], *leaving = NULL;
    const SavedCall *call = journey->saved;
    require(journey->resuming, journey->loops < call->loops.count, call->plan);
    const SavedLoop *saved = &call->loops.items[journey->loops++];
    require(journey->resuming, saved->place == (uint64_t)loop->site->offset, call->plan);
    Rounds rounds = loop->op == OP_FOR ? (Rounds){saved->next, saved->step, saved->left}
                                       : (Rounds){.left = UINT64_MAX};
    if (loop == route_end(&journey->route)) {
        arrive(journey->resuming);
    } else {
        LoopRun run = {loop, rounds, .outer = frame->innermost};
        double times = walker->times;
        walker->times *= loop->op == OP_FOR ? (double)rounds.left + 1 : GUESSED_TRIPS;
        frame->innermost = &run;
        leaving = follow_route(journey, depth + 1);
        frame->innermost = run.outer;
        walker->times = times;
    }
    return leaving ? leaving : walk_loop(frame, loop, rounds);
}

static const Node *follow_route(Journey *journey, int depth) {
    Interpreter *interpreter = &journey->frame->interpreter;
    const Route *route = &journey->route;
    const Node *nest = route->nests.items[depth], *leaving = NULL;
    for (const Node *node = route_block(route, interpreter->function, depth)->first; node != nest;
         node = node->next) {
        if (route->treatments[node->id] == REPEATED)
            require(journey->resuming, !interpret_nodes(interpreter, node, node->next),
                    journey->saved->plan);
        else if (route->treatments[node->id] == SKIPPED)
            interpreter->values[node->id].whole = UNKNOWN_EXTENT; /* for the checks of extents */
    }
    if (nest->op == OP_CALL)
        resume_call(journey, nest);
    else if (nest->op == OP_SITE)
        arrive(journey->resuming);
    else if (op_is(nest->op, REPEATS))
        leaving = resume_loop(journey, depth);
    else
        leaving = follow_route(journey, depth + 1);
    return leaving && leaving != nest ? leaving : interpret_nodes(interpreter, nest->next, NULL);
}

static void resume_frame(Resuming *resuming, Frame *frame) {
    const Function *plan = frame->interpreter.function;
    const SavedCall *saved = &resuming->index.calls.items[frame->depth];
    Journey journey = {resuming, frame, saved,
                       .route = find_route(resuming->arena, plan, saved->place, frame->depth > 0)};
    require(resuming, journey.route.nests.count && strcmp(saved->plan, plan->name) == 0,
            plan->name);
    interpret_block(&frame->interpreter, &plan->setup);
    FOR_EACH (port, plan->parameters)
        if (port->array)
            assign(frame, port->array, NULL);
    for (const Declared *each = route_end(&journey.route)->site->declared; each;
         each = each->earlier)
        restore_declared(&journey, each);
    for (int i = 0; i < plan->results.count; i++)
        if (plan->results.items[i].streamed)
            restore_stream(&journey, i);
    follow_route(&journey, 0);
}

bool resume_run(Checkpoint *checkpoint) {
    Frame *root = &checkpoint->walker->root;
    Resuming resuming = {checkpoint, .arena = &checkpoint->reading};
    arena_reset(resuming.arena);
    if (!read_index(checkpoint, &resuming.index))
        return false;
    require_same_run(checkpoint, &resuming.index.identity);
    if (!checkpoint->has_saved) {
        *checkpoint->options.progress = checkpoint->earlier_progress = resuming.index.progress;
        checkpoint->has_resumed = true;
    }
    checkpoint->is_resuming = true;
    resuming.streams = NEW_ARRAY(resuming.arena, lk_view, root->stream_count);
    FOR_EACH (value, root->values) {
        PUSH(resuming.arena, resuming.arguments, *value);
        (*value)->holders++;
    }
    resume_frame(&resuming, root);
    return true;
}
