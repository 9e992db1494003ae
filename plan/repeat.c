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

typedef struct Stretch {
    const Node *loop; /* the last that was looked at */
    int steps;        /* in a round */
    bool varies;
    ArrayList written; /* by the loop */
    Value **starts;    /* what those held as the stretch began */
    Value **ends;
} Stretch;

static void look_at_node(Node *node, void *context) {
    Frame *frame = context;
    Stretch *stretch = frame->stretch;
    stretch->varies = stretch->varies || !is_steady(stretch->loop, node);
    stretch->steps += node->op == OP_CALL;
    for (int i = 0; !stretch->varies && node->call && i < node->call->writes.count; i++) {
        bool is_new = true;
        FOR_EACH (known, stretch->written)
            is_new &= *known != node->call->writes.items[i];
        if (is_new)
            PUSH(&frame->arena, stretch->written, node->call->writes.items[i]);
    }
}

/* The rounds in a stretch, or 0 if the loop's rounds may differ. */
static int look_at(Frame *frame, const Node *loop) {
    int arrays = frame->interpreter.function->arrays.count;
    if (!frame->stretch) {
        frame->stretch = NEW(&frame->arena, Stretch);
        frame->stretch->starts = NEW_ARRAY(&frame->arena, Value *, arrays);
        frame->stretch->ends = NEW_ARRAY(&frame->arena, Value *, arrays);
    }
    Stretch *stretch = frame->stretch;
    if (stretch->loop != loop) {
        stretch->loop = loop;
        stretch->steps = stretch->written.count = 0;
        stretch->varies = false;
        block_visit(&loop->body, look_at_node, frame);
    }
    return stretch->steps && !stretch->varies ? STRETCH_STEPS / stretch->steps : 0;
}

/* The backend will write over what the stretch starts from, so nothing else may hold that. */
static bool can_begin(const Frame *frame) {
    int64_t bytes = 0;
    FOR_EACH (array, frame->stretch->written) {
        const Value *value = frame->arrays[(*array)->id];
        if (value && (value->holders > 1 || value->host || value->owned))
            return false;
        bytes += value ? value_bytes(value) : 0;
    }
    return bytes <= MOST_HELD_BYTES;
}

static bool ends_as_it_starts(const Frame *frame) {
    Stretch *stretch = frame->stretch;
    bool is_alike = true;
    for (int i = 0; i < stretch->written.count; i++) {
        const Value *start = stretch->starts[i];
        const Value *end = stretch->ends[i] = frame->arrays[stretch->written.items[i]->id];
        is_alike &= start == end || (start && end && end->first_step >= 0 && end->holders == 1 &&
                                     memcmp(start->extent, end->extent, sizeof end->extent) == 0);
    }
    return is_alike;
}

bool repeat_rounds(Frame *frame, LoopRun *run) {
    Walker *walker = frame->walker;
    Batch *batch = &walker->batch;
    if (run->stretch < 0)
        run->stretch = run->loop->op == OP_FOR && run->rounds.left >= FEWEST_ROUNDS &&
                               backend_of(walker)->takes & TAKES_REPETITION &&
                               batch->replay_from < 0
                           ? look_at(frame, run->loop)
                           : 0;
    uint64_t rounds = (uint64_t)run->stretch;
    if (!rounds || run->rounds.left <= FEWEST_STRETCHES * rounds || walker->speculation.run ||
        !can_begin(frame))
        return false;
    flush(walker);
    Stretch *stretch = frame->stretch;
    for (int i = 0; i < stretch->written.count; i++) {
        stretch->starts[i] = frame->arrays[stretch->written.items[i]->id];
        if (stretch->starts[i])
            stretch->starts[i]->holders++;
    }
    int64_t number = batch->number;
    for (uint64_t round = 0; round < rounds; round++)
        walk_round(frame, run);

    Repetition repetition = {1 + (int)least((int64_t)(run->rounds.left / rounds), MOST_TIMES),
                             stretch->written.count, stretch->starts, stretch->ends};
    int times =
        batch->number == number && ends_as_it_starts(frame) ? batch_repeat(batch, &repetition) : 1;
    for (int i = 0; i < repetition.count; i++)
        batch_release(batch, stretch->starts[i]);
    rounds_skip(&run->rounds, (uint64_t)(times - 1) * rounds);
    return true;
}
