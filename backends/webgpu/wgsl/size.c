#include "backends/webgpu/wgsl/size.h"

enum { SERIES_FACTOR = 4 }; /* an f64's routines are series, where an f32's are instructions */

static void add_size(Node *node, void *size) {
    *(int *)size += !op_is(node->op, ROUTINE) ? 1
                    : node->type == LK_F64    ? SERIES_FACTOR * OP_INFO[node->op].cost
                                              : OP_INFO[node->op].cost;
}

int code_size(const Block *block) {
    int size = 0;
    block_visit(block, add_size, &size);
    return size;
}

static void add_access(Node *node, void *count) {
    *(int *)count += op_is(node->op, ACCESSES) || node->op == OP_OUTPUT;
}

int code_accesses(const Block *block) {
    int count = 0;
    block_visit(block, add_access, &count);
    return count;
}
