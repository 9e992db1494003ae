/* Walks a plan on the run's own thread, and feeds its kernel calls to a backend in batches.
 * See plan/backend.h. */
#pragma once

#include "plan/backend.h"

enum { DEEPEST_CALL = 100 }; /* of plans by plans */

/* The value of one parameter. */
typedef struct Argument {
    lk_view view;
    Kept *kept; /* the owner of an array, if it is the engine's */
    Scalar scalar;
} Argument;

typedef struct Execution {
    const Function *plan;
    const Argument *arguments;
    Result *results;
    Backend *backend;
    const atomic_int *stop;

    /* Each may be null, and may throw. */
    void *context;
    /* Comes before the first batch, if there are steps to come whose shapes have not been checked,
     * or if the batch might pass the memory limit. */
    void (*look_ahead)(void *context);
    void (*after_batch)(void *context);
    /* Takes each item of a streamed result, which is otherwise gathered. */
    void (*take_item)(void *context, const Port *result, const lk_view *item);

    int64_t memory_limit;  /* bytes; 0: none */
    uint64_t steps, cells; /* run so far */
} Execution;

/* It keeps its memory from one execution to the next. Null when memory runs out. */
typedef struct Walker Walker;
Walker *walker_new(Error *error);
void walker_free(Walker *walker);

/* Fills in the results, or else the walker's error. It releases what they kept before. */
lk_status walk(Walker *walker, Execution *execution);
