/* The steps that a walker has not yet handed to its backend, and the values that they pass on. */
#pragma once

#include "plan/walk.h"

typedef struct Batch {
    Execution *execution;
    Arena arena;   /* emptied with the batch */
    Arena scratch; /* emptied for each binding */
    Arena lasting; /* the values and the list of steps */
    LIST(Step) steps;
    LIST(const Binding *) bindings; /* each kernel's latest */
    int64_t cells;
    int64_t steps_added; /* in the whole execution */
    int64_t number;      /* of batches that have been run */
    int64_t replay_from; /* the first batch to be taken a step at a time, or -1 */
    bool running;        /* or it threw while it was */
    bool is_scouts;      /* it gives up where another would run */
    Value *values, *free_values;
} Batch;

/* A new value with one holder. */
Value *batch_value(Batch *batch, Type type, int rank, const int64_t *extent);
/* `value` may be null. */
void batch_release(Batch *batch, Value *value);

/* Checks shapes, and works out those of the results. */
const Binding *batch_bind(Batch *batch, const Scalar *scalars, uint64_t late, Value *const *inputs,
                          const Facts *caller, const Node *call);
/* Adds a step, with a copy of its list of values. */
void batch_add(Batch *batch, Step step);
bool batch_is_full(const Batch *batch);
void batch_run(Batch *batch, bool last);
/* See Backend.repeat. */
int batch_repeat(Batch *batch, const Repetition *repetition);
/* Copies elements, having run whatever they wait for. */
void batch_read(Batch *batch, Value *value, int64_t first, int64_t count, void *into);
Scalar batch_read_element(Batch *batch, Value *value, const int64_t *index);

/* Ends an outing of the scout, whose batch never runs. */
_Noreturn void scout_give_up(Error *error);

/* Drops every step and value, as an execution ends. */
void batch_clear(Batch *batch);
void batch_free(Batch *batch);
