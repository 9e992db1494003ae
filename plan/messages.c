/* What a plan tells its user: its prints, and where it was when it failed. */
#include <stdio.h>
#include <string.h>

#include "ir/print.h"
#include "plan/frame.h"

/* It waits for the steps before it, so that it comes neither after a fault nor on a wrong guess. */
void give_message(Frame *frame, const Node *node) {
    Walker *walker = frame->walker;
    const Execution *execution = walker->execution;
    const Ranked *ranked = execution->backend->ranked;
    if (!execution->take_line)
        return;
    settle(walker);
    if (walker->speculation.has_failed)
        return;
    if (node->op == OP_FAIL)
        throw_message(&frame->interpreter, node);
    if (walker->lines_reached++ < walker->lines_printed || (ranked && ranked->own))
        return;
    walker->lines_printed++;
    arena_reset(&walker->batch.scratch);
    Text line = {.arena = &walker->batch.scratch};
    print_message(&line, node, frame->interpreter.values);
    execution->take_line(execution->context, text_string(&line));
}

enum { LONGEST_COUNTERS = 400 };

static bool holds(const Block *block, const Node *operation) {
    FOR_EACH_NODE (node, *block)
        if (node == operation || holds(&node->body, operation) ||
            holds(&node->otherwise, operation))
            return true;
    return false;
}

static void add_counters(const Frame *frame, const Block *block, char *text) {
    FOR_EACH_NODE (node, *block) {
        if (node->op == OP_FOR && node->text && holds(&node->body, frame->operation)) {
            size_t length = strlen(text);
            snprintf(text + length, LONGEST_COUNTERS - length, "%s%.40s = %lld",
                     length ? ", " : ", when ", node->text,
                     (long long)frame->interpreter.values[node->id].whole);
        }
        add_counters(frame, &node->body, text);
        add_counters(frame, &node->otherwise, text);
    }
}

/* A cell's fault is worded only in a graph of one step, so the walker has gone no further. */
void add_counters_to_error(Walker *walker) {
    char text[LONGEST_COUNTERS] = "";
    for (const Frame *frame = &walker->root; frame; frame = frame->call ? frame->callee : NULL)
        add_counters(frame, &frame->interpreter.function->body, text);
    error_extend(walker->error, text);
    walker->error->lacks_counters = false;
}
