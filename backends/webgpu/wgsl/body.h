/* Writes a kernel's body as WGSL statements, for one cell or for a block of cells in step.
 *
 * A fault sets the variable `faulty` and goes on, since WebGPU makes every access safe. Loops draw
 * on the variable `fuel`, and end when it runs out. The entry point declares both. */
#pragma once

#include "backends/webgpu/wgsl/ahead.h"
#include "backends/webgpu/wgsl/shader.h"

/* An access with its boundary modes applied. */
typedef struct BoundedAccess {
    const Node *node;
    const char *written[MAX_RANK], *index[MAX_RANK];
    const char *valid; /* that it is no fault; null if it never is */
} BoundedAccess;

typedef struct Body Body;
struct Body {
    Shader *shader;
    const Function *kernel;
    int part;
    const char *invariant_set;
    int rows, columns;  /* of the block, whose cells are numbered in C order */
    const char *counts; /* a condition for a fault to count, or null */
    bool is_checked_elsewhere;
    int rounds_ahead; /* the most that a loop may read ahead */

    /* What the kind of shader supplies. `load` gives an element. */
    const char *(*index)(Body *body, int axis, int cell);
    const char *(*load)(Body *body, const BoundedAccess *access);
    void (*write)(Body *body, const BoundedAccess *access, int cell); /* a store or an emit */
    void (*output)(Body *body, const Node *output, int cell);
    void (*zero)(Body *body, const Array *local);

    const uint8_t *variation; /* null for one cell */
    const bool *is_late;      /* by node id, or null */
    const char *predicate; /* a variable that is false where the statements are skipped, or null */
    const Ahead *ahead;    /* in rounds that read ahead, or null */
    int round;             /* among those */
};

/* Works out the values that follow from these late arguments, which the body may then use.
 * See backends/webgpu/wgsl/late.h. `tag` is that of the buffer of deferred scalars. */
void body_write_late(Body *body, uint64_t late, int tag);
void body_write(Body *body);

/* Expressions for the rounds that a `for` loop is to do. */
typedef struct LoopRounds {
    const char *start, *step, *count;
} LoopRounds;

/* Parts of one cell's body: its outermost nodes from `first` until `end`, and one of those that is
 * a loop with no exits. */
void body_write_nodes(Body *body, const Node *first, const Node *end);
void body_write_loop(Body *body, const Node *loop, LoopRounds rounds);

const char *body_value(Body *body, const Node *node, int cell);
/* The position of an element in memory, as a u32. */
const char *body_position(Body *body, const Array *array, const char *const *index);
const char *body_output_position(Body *body, const Node *output, int cell);
/* Notes a fault unless `condition` holds. */
void body_require(Body *body, const char *condition);
