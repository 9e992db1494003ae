/* The plain interpreter: the meaning of the IR, and the oracle for every backend.
 * It throws a located error at the first fault, and a bare status once the stop flag is raised. */
#pragma once

#include "ir/launch.h"

typedef struct Interpreter Interpreter;

/* The hooks let a plan's walker, or a probe, supply what the interpreter does not hold. */
struct Interpreter {
    Arena *arena; /* for local arrays, and errors */
    const Function *function;
    const Launch *launch;
    Scalar *values; /* by node id */
    Window *locals; /* by array id: local arrays and tables */
    int64_t local_bytes;
    int64_t memory_limit; /* for local arrays; 0 for none */
    int64_t cell[MAX_RANK];
    bool in_cell;
    struct Gathered *gathered; /* by slot: emits to scalars and lists that are not yet passed on */

    void *context;
    /* Does an operation that PLANS. */
    void (*perform)(Interpreter *interpreter, const Node *node);
    /* If set, it comes before each node, and returns whether it has done that itself. */
    bool (*intercept)(Interpreter *interpreter, const Node *node);
    /* Runs a branch, block or loop, as interpret_nest() does. */
    const Node *(*nest)(Interpreter *interpreter, const Node *nest);
    /* If set, these stand in for the windows of parameters and of a plan's variables. The index is
     * inside the array. */
    const int64_t *(*extents_of)(Interpreter *interpreter, const Array *array);
    Scalar (*read)(Interpreter *interpreter, const Node *load, const int64_t *index);
};

Interpreter interpreter_new(Arena *arena, const Function *function, const Launch *launch);

/* Throws if the stop flag is raised. */
void interpreter_poll(const Interpreter *interpreter);

/* What is left of a loop. */
typedef struct Rounds {
    uint64_t counter, step;
    uint64_t left;
} Rounds;

static inline void rounds_skip(Rounds *rounds, uint64_t count) {
    rounds->counter += count * rounds->step;
    rounds->left -= count;
}

Rounds interpret_bounds(const Interpreter *interpreter, const Node *loop);
/* Each of these four returns the block or loop that an exit is leaving, or null. */
const Node *interpret_nodes(Interpreter *interpreter, const Node *first, const Node *end);
const Node *interpret_block(Interpreter *interpreter, const Block *block);
const Node *interpret_nest(Interpreter *interpreter, const Node *nest);
const Node *interpret_round(Interpreter *interpreter, const Node *loop, Rounds *rounds);

/* The element that an access comes to, in C order, or -1 if it takes a fill value. */
int64_t interpret_position(Interpreter *interpreter, const Node *access);
/* Runs a kernel's setup block, and then its body for each cell of the launch's box, in order. */
void interpret_box(Interpreter *interpreter);

/* The rounds of a `for` loop, which are none if its step is zero. */
uint64_t loop_trips(int64_t start, int64_t end, int64_t step);

/* Throws the text of an assert or an OP_FAIL, with its values. */
_Noreturn void throw_message(const Interpreter *interpreter, const Node *assertion);
/* Throws the error for a plan's assert that has failed. */
_Noreturn void throw_assertion(Arena *arena, const Function *plan, const Node *assertion);
/* Throws the error for an index outside an array. */
_Noreturn void throw_outside(const Interpreter *interpreter, const Node *node, const Array *array,
                             const int64_t *index, int count, const int64_t *extent);
