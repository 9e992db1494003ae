/* On a small grid, walking and scheduling a step take as long as running it. So where a loop's
 * rounds are all alike, a stretch of them is walked once, and the backend runs that batch many
 * times. */
#include <string.h>

#include "base/numbers.h"
#include "plan/frame.h"

enum {
    STRETCH_STEPS = 192,
    FEWEST_STRETCHES = 3,
    DEEPEST_PLAN = 4,
    FEWEST_ROUNDS = 32,       /* that are worth a look */
    MOST_TIMES = 256,         /* so that progress is seen */
    MOST_HELD_BYTES = 1 << 23 /* a stretch keeps the arrays that it began with */
};

static bool is_declared_in(const Block *block, const Node *variable) {
    FOR_EACH_NODE (node, *block)
        if (node == variable || is_declared_in(&node->body, variable) ||
            is_declared_in(&node->otherwise, variable))
            return true;
    return false;
}

typedef struct Stretch {
    const Node *loop; /* the last that was looked at */
    int depth;        /* of calls of plans, at the node being looked at */
    bool calls, varies;
    ArrayList written; /* by the loop */
    Value **starts;    /* what those held as the stretch began */
    Value **ends;
} Stretch;

/* Whether a node does the same in each round, given arrays of the same shapes. */
static bool is_steady(const Stretch *stretch, const Node *node) {
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i] == stretch->loop)
            return false;
    switch (node->op) {
    case OP_CALL: return !node->call->variables.count && stretch->depth < DEEPEST_PLAN;
    case OP_SET: return stretch->depth || is_declared_in(&stretch->loop->body, node->target);
    case OP_MOVE:
    case OP_RELEASE:
    case OP_SITE:
    case OP_BLOCK:
    case OP_IF:
    case OP_FOR:
    case OP_VARIABLE:
    case OP_GET:
    case OP_EXTENT: return true;
    default: return op_is(node->op, PURE);
    }
}

static void look_at_node(Node *node, void *context) {
    Frame *frame = context;
    Stretch *stretch = frame->stretch;
    stretch->varies = stretch->varies || !is_steady(stretch, node);
    if (stretch->varies || !node->call)
        return;
    const Function *callee = node->op == OP_CALL ? node->call->callee : NULL;
    stretch->calls |= callee && callee->is_kernel;
    if (callee && !callee->is_kernel) {
        stretch->depth++;
        function_visit(callee, look_at_node, frame);
        stretch->depth--;
    }
    for (int i = 0; !stretch->depth && i < node->call->writes.count; i++) {
        bool is_new = true;
        FOR_EACH (known, stretch->written)
            is_new &= *known != node->call->writes.items[i];
        if (is_new)
            PUSH(&frame->arena, stretch->written, node->call->writes.items[i]);
    }
}

static bool has_steady_rounds(Frame *frame, const Node *loop) {
    int arrays = frame->interpreter.function->arrays.count;
    if (!frame->stretch) {
        frame->stretch = NEW(&frame->arena, Stretch);
        frame->stretch->starts = NEW_ARRAY(&frame->arena, Value *, arrays);
        frame->stretch->ends = NEW_ARRAY(&frame->arena, Value *, arrays);
    }
    Stretch *stretch = frame->stretch;
    if (stretch->loop != loop) {
        stretch->loop = loop;
        stretch->written.count = 0;
        stretch->calls = stretch->varies = false;
        block_visit(&loop->body, look_at_node, frame);
    }
    return stretch->calls && !stretch->varies;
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
    if (run->done == 0 || walker->speculation.run)
        return false;
    int64_t steps = (batch->progress.steps - run->steps_before) / (int64_t)run->done;
    uint64_t rounds = steps ? (uint64_t)(STRETCH_STEPS / steps) : 0;
    run->may_repeat = rounds && run->loop->op == OP_FOR && !walker->is_in_stretch &&
                      run->rounds.left >= FEWEST_ROUNDS &&
                      run->rounds.left > FEWEST_STRETCHES * rounds &&
                      backend_of(walker)->takes & TAKES_REPETITION && batch->replay_from < 0 &&
                      has_steady_rounds(frame, run->loop);
    if (!run->may_repeat || !can_begin(frame))
        return false;
    (walker->owed.count && walker->execution->take_item ? settle : flush)(walker);
    Stretch *stretch = frame->stretch;
    for (int i = 0; i < stretch->written.count; i++) {
        stretch->starts[i] = frame->arrays[stretch->written.items[i]->id];
        if (stretch->starts[i])
            stretch->starts[i]->holders++;
    }
    int64_t number = batch->number;
    walker->is_in_stretch = true;
    for (uint64_t round = 0; round < rounds; round++)
        walk_round(frame, run);
    walker->is_in_stretch = false;

    Repetition repetition = {1 + (int)least((int64_t)(run->rounds.left / rounds), MOST_TIMES),
                             stretch->written.count, stretch->starts, stretch->ends};
    int times =
        batch->number == number && ends_as_it_starts(frame) ? batch_repeat(batch, &repetition) : 1;
    for (int i = 0; i < repetition.count; i++)
        batch_release(batch, stretch->starts[i]);
    run->done += (uint64_t)(times - 1) * rounds;
    rounds_skip(&run->rounds, (uint64_t)(times - 1) * rounds);
    return true;
}
