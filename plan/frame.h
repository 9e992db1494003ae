/* What the parts of the walker share. */
#pragma once

#include "ir/interpret.h"
#include "plan/batch.h"
#include "plan/scout.h"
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
    Value **arrays;  /* by array id */
    Stream *streams; /* by result */
    int stream_count;
    /* The arguments and results of the operation under way. */
    LIST(Scalar) scalars;
    LIST(Value *) values;
    struct Frame *callee;
    int depth;
    const Node *scalar_call; /* the latest that gave a scalar, until its loop goes round */
    Luck *luck;              /* by node id */
    Stretch stretch;
} Frame;

struct Walker {
    Error *error;
    Execution *execution;
    Batch batch;
    Frame root;

    /* The scout has a walker of its own, whose root is a copy of the frame that it left from. */
    Walker *scouts_walker;
    Scout scout;
    const Frame *origin;
    int guesses_reached, guesses_taken; /* of the last scouting */
};

void free_streams(Walker *walker);

/* Two ways to get through a loop faster, each an interpreter's `before_round`. */

/* outing.c: scouts in a loop whose last round had to wait for a kernel's scalar. */
uint64_t scout_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips);
/* repeat.c: has the backend repeat rounds that are all alike. */
uint64_t repeat_before_round(Interpreter *interpreter, const Node *loop, uint64_t trips);
