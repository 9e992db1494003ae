/* The steps that a walker has not yet handed to its backend, and the values that they pass on. */
#pragma once

#include "plan/execution.h"

enum { RECENT_BINDINGS = 64 };

/* How far a run has got, counting the steps that are still in the batch. */
typedef struct Progress {
    int64_t steps; /* see Step.number */
    uint64_t calls, cells;
} Progress;

typedef struct Batch {
    Execution *execution;
    Arena arena;   /* emptied with the batch */
    Arena scratch; /* emptied for each binding */
    Arena lasting; /* the values and the list of steps */
    StepList steps;
    KnownBindings known;
    const Binding *recent[RECENT_BINDINGS]; /* a ring */
    int bindings;                           /* that have been put in it */
    Deferred deferred;
    Progress progress, before; /* and as the batch began */
    int round_start;           /* the step at which a loop's round last began */
    int64_t round_first_step;  /* the same in the run's count; see reach_statement() */
    bool begins_round;         /* the next step does */
    int64_t number;            /* of batches that have been run */
    int64_t unawaited;         /* those of them since the plan last waited */
    int64_t replay_from;       /* the first step to be run by itself, or -1 */
    int64_t most_steps;        /* to run at once, so that a checkpoint is not kept waiting */
    bool running;              /* or it threw while it was */
    unsigned applied;          /* by the last batch */
    Value *values, *free_values;
} Batch;

/* A new value with one holder. */
Value *batch_value(Batch *batch, Type type, int rank, const int64_t *extent);
/* `value` may be null. */
void batch_release(Batch *batch, Value *value);

/* Adds a step, with a copy of its list of values. */
void batch_add(Batch *batch, Step step);
bool batch_is_full(const Batch *batch);
/* Notes that a loop's round begins. Returns whether the batch had better
 * be run here, so that all batches of a loop start alike. */
bool batch_mark_round(Batch *batch);

void batch_run(Batch *batch, Occasion occasion);
/* Returns how many times the backend ran it: as asked, or once. */
int batch_repeat(Batch *batch, const Repetition *repetition);
/* Copies elements, having run whatever they wait for. */
void batch_read(Batch *batch, Value *value, int64_t first, int64_t count, void *into);
Scalar batch_read_element(Batch *batch, Value *value, const int64_t *index);

/* Drops every step and value, as an execution ends. */
void batch_clear(Batch *batch);
void batch_free(Batch *batch);
