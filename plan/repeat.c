/* On a small grid, walking and scheduling a step take as long as running it. So where a loop's
 * rounds are all alike, a stretch of them is walked once, and the backend runs that batch many
 * times. */
#include <string.h>

#include "base/numbers.h"
#include "plan/frame.h"

enum {
    STRETCH_STEPS = 192,
    FEWEST_STRETCHES = 3,
    FEWEST_ROUNDS = 32,       /* that are worth a look */
    MOST_TIMES = 256,         /* so that progress is seen */
    MOST_HELD_BYTES = 1 << 20 /* a stretch keeps the arrays that it began with */
};

/* Whether a node does the same in each round, given arrays of the same shapes. */
static bool is_steady(const Node *loop, const Node *node) {
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i] == loop)
            return false;
    switch (node->op) {
    case OP_CALL: return node->call->callee->is_kernel && !node->call->variables.count;
    case OP_MOVE:
    case OP_RELEASE:
    case OP_BLOCK:
    case OP_VARIABLE:
    case OP_GET:
    case OP_EXTENT: return true;
    default: return op_is(node->op, PURE);
    }
}

static void note_written(Frame *frame, Array *array) {
    FOR_EACH (known, frame->stretch.written)
        if (*known == array)
            return;
    PUSH(&frame->arena, frame->stretch.written, array);
}

typedef struct Look {
    Frame *frame;
    int steps;
    bool varies;
} Look;

static void look_at_node(Node *node, void *context) {
    Look *look = context;
    look->varies = look->varies || !is_steady(look->frame->stretch.loop, node);
    look->steps += node->op == OP_CALL;
    for (int i = 0; !look->varies && node->call && i < node->call->writes.count; i++)
        note_written(look->frame, node->call->writes.items[i]);
}

static void look_at(Frame *frame, const Node *loop) {
    Stretch *stretch = &frame->stretch;
    Look look = {.frame = frame};
    stretch->loop = loop;
    stretch->written.count = 0;
    block_visit(&loop->body, look_at_node, &look);
    stretch->rounds = look.steps && !look.varies ? STRETCH_STEPS / look.steps : 0;
    if (stretch->rounds && !stretch->starts) {
        stretch->starts =
            NEW_ARRAY(&frame->arena, Value *, frame->interpreter.function->arrays.count);
        stretch->ends =
            NEW_ARRAY(&frame->arena, Value *, frame->interpreter.function->arrays.count);
    }
}

/* The backend will write over what the stretch starts from, so nothing else may hold that. */
static void begin_stretch(Frame *frame, uint64_t trips) {
    Stretch *stretch = &frame->stretch;
    int64_t bytes = 0;
    FOR_EACH (array, stretch->written) {
        const Value *value = frame->arrays[(*array)->id];
        if (value && (value->holders > 1 || value->host || value->kept))
            return;
        bytes += value ? value_bytes(value) : 0;
    }
    if (bytes > MOST_HELD_BYTES)
        return;
    batch_run(&frame->walker->batch, false);
    for (int i = 0; i < stretch->written.count; i++) {
        stretch->starts[i] = frame->arrays[stretch->written.items[i]->id];
        if (stretch->starts[i])
            stretch->starts[i]->holders++;
    }
    stretch->end_trips = trips - (uint64_t)stretch->rounds;
    stretch->batch = frame->walker->batch.number;
}

/* Returns how many more rounds were run than were walked. */
static uint64_t end_stretch(Frame *frame, uint64_t trips) {
    Stretch *stretch = &frame->stretch;
    Batch *batch = &frame->walker->batch;
    Repetition repetition = {
        1 + (int)least((int64_t)((trips - 1) / (uint64_t)stretch->rounds), MOST_TIMES),
        stretch->written.count, stretch->starts, stretch->ends};
    bool repeats = batch->number == stretch->batch;
    for (int i = 0; i < repetition.count; i++) {
        const Value *start = stretch->starts[i];
        const Value *end = stretch->ends[i] = frame->arrays[stretch->written.items[i]->id];
        repeats &= start == end || (start && end && end->first_step >= 0 && end->holders == 1 &&
                                    memcmp(start->extent, end->extent, sizeof end->extent) == 0);
    }
    int times = repeats ? batch_repeat(batch, &repetition) : 1;
    for (int i = 0; i < repetition.count; i++)
        batch_release(batch, stretch->starts[i]);
    stretch->end_trips = 0;
    return (uint64_t)(times - 1) * (uint64_t)stretch->rounds;
}

uint64_t repeat_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips) {
    Frame *frame = interpreter->context;
    Stretch *stretch = &frame->stretch;
    if (stretch->end_trips)
        return trips == stretch->end_trips ? end_stretch(frame, trips) : 0;
    if (loop->op != OP_FOR || trips < FEWEST_ROUNDS || frame->walker->execution->backend->replaying)
        return 0;
    if (stretch->loop != loop)
        look_at(frame, loop);
    if (stretch->rounds && trips > FEWEST_STRETCHES * (uint64_t)stretch->rounds)
        begin_stretch(frame, trips);
    return 0;
}
