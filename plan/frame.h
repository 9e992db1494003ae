/* What the parts of the walker share. */
#pragma once

#include "ir/interpret.h"
#include "plan/batch.h"
#include "plan/stream.h"

/* How far to scout in one loop, from how well that has gone. */
typedef struct Luck {
    int wanted;   /* guesses */
    int failures; /* in a row */
    int pause;    /* rounds */
} Luck;

/* A stretch of a loop's rounds that the backend may run many times. */
typedef struct Stretch {
    const Node *loop;  /* the last that was looked at */
    int rounds;        /* in a stretch; 0 if the loop's rounds may differ */
    ArrayList written; /* by the loop */
    Value **starts;    /* what those held as the stretch began */
    Value **ends;
    uint64_t end_trips; /* left when it is over; 0 if none is under way */
    int64_t batch;      /* the number of the one that holds it */
} Stretch;

/* One call of a plan. */
typedef struct Frame {
    Walker *walker;
    Arena arena; /* emptied for each call */
    Launch launch;
    Interpreter interpreter;
    Facts facts;
    Value **arrays;  /* by array id */
    Stream *streams; /* by result */
    int stream_count;
    /* The arguments and results of the operation under way. */
    LIST(Scalar) scalars;
    LIST(Value *) values;
    struct Frame *caller, *callee;
    const Node *call; /* of a plan, if one is under way */
    int depth;
    Stretch stretch;

    /* Null unless the backend has a tape. Each is 0, or 1 more than the entry that a scalar is.
     * The interpreter then still holds what the scalar last was. */
    int *entries;          /* by node id */
    int **local_entries;   /* by array id, and then by element; null for an array with none */
    const Node *waited_at; /* the latest node that had to wait, until its loop goes round */
    Luck *luck;            /* by node id */
} Frame;

/* What a plan has emitted. */
typedef struct Item {
    Frame *frame;
    const Node *append;
    Value *array; /* held; or null, for a scalar */
    Operand scalar;
    int entries;   /* that the tape had by then */
    int64_t steps; /* that came before it */
} Item;

struct Walker {
    Error *error;
    Execution *execution;
    Batch batch;
    Frame root;
    uint64_t items_taken, items_to_skip;

    /* Items that wait for the tape to be settled, and room for those that are on the device. */
    LIST(Item) owed;
    LIST(Readback) readbacks;
    int64_t readback_bytes;
    double owed_work; /* of the steps since the first of them */
    Arena readback_arena;

    /* The scout has a walker of its own, whose root is a copy of the frame that it left from. */
    Walker *scouts_walker;
    int guesses, guesses_wanted; /* in the scout's */
    int guesses_ahead;           /* in the other: reached by the device, but not yet by it */
};

static inline Tape *tape_of(const Walker *walker) {
    return walker->execution->backend->tape;
}

/* ---- items.c ---- */

/* Does OP_APPEND, now or once the tape is settled. `array` is null for a scalar. */
void emit_item(Frame *frame, const Node *append, Value *array);
/* Whether the host has waited long enough for its items, after one more step, or if that is null
 * one more scalar operation. */
bool items_are_due(Walker *walker, const Step *step);
/* Passes on the owed items that came before this entry, and forgets the rest. */
void pay_items(Walker *walker, int before);
/* After a failure or a stop, passes on the owed items whose steps have run. Keeps the error. */
void salvage_items(Walker *walker);
void free_items(Walker *walker);
/* Whether the host takes the frame's items, which are otherwise gathered. */
bool items_are_taken(const Frame *frame);

/* ---- defer.c: keeps scalars on the tape for as long as the way ahead does not depend on them */

/* An interpreter's `intercept`. */
bool defer_node(Interpreter *interpreter, const Node *node);
Operand operand_of(const Frame *frame, const Node *value);
void hold_operand(Frame *frame, const Node *value, Operand operand);
/* Makes a value or variable the scalar that a step is to leave. */
void defer_result(Frame *frame, const Node *value, Value *result);
/* Gives the interpreter a value that `user` cannot do without. */
void need_value(Frame *frame, const Node *value, const Node *user);
/* Whether the backend can hold and work out scalars of this type. */
bool is_computable(const Frame *frame, Type type);
/* Runs the batch, waits for it, and gives every entry to what holds it. */
void settle(Walker *walker);
/* The last of those three. */
void take_in_tape(Walker *walker);

/* ---- both_ways.c ---- */

/* Does a branch or block that only works out scalars, with no wait. Returns false if it cannot. */
bool take_both_ways(Frame *frame, const Node *nest);
/* Notes an assert that counts if `reached`. */
void defer_assertion(Frame *frame, const Node *assertion, Operand reached);

/* ---- Two ways to get through a loop faster, each an interpreter's `before_round` ---- */

/* repeat.c: has the backend repeat rounds that are all alike. */
uint64_t repeat_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips);
/* scout.c: scouts in a loop whose last round had to wait for a scalar. */
uint64_t scout_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips);
/* For the scout's walker: goes on as if the value were what it last was. */
void scout_guess(Frame *frame, const Node *value);
