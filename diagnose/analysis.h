/* What is known of a kernel before it has any arguments. */
#pragma once

#include "ir/idioms/patterns.h"

typedef struct Analysis {
    Origins origins;
    PatternList patterns;
    /* A segment is the nodes of one block that always run equally often. Counts are by segment. */
    int segment_count;
    /* By node id: */
    int *segment;
    bool *steers;   /* a branch or a loop's bounds depend on it */
    bool *computes; /* it is more than a part of an address */
} Analysis;

Analysis analyse_kernel(Arena *arena, const Function *kernel);

/* Null if the kernel does not have it. */
const Pattern *pattern_of_kind(const Analysis *analysis, PatternKind kind);

/* What a node counts as, in arithmetic. A fused multiply-add is two. Addresses and edge tests are
 * left out: the interior has next to none of either. */
int operations_of(const Analysis *analysis, const Node *node);

/* Whether the data decides how often a node runs. */
bool runs_by_data(const Analysis *analysis, const Node *node);

/* Reads and writes of the kernel's arguments and results, as opposed to its own arrays. */
static inline bool is_read(const Node *node) {
    return node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER;
}

static inline bool is_write(const Node *node) {
    return node->op == OP_OUTPUT || (node->op == OP_EMIT && node->array->rank > 0);
}
