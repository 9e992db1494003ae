/* What one execution of a plan is given. */
#pragma once

#include "plan/saver.h"

/* The value of one parameter. */
typedef struct Argument {
    lk_view view;
    OwnedArray *owned; /* the owner of an array, if it is the engine's */
    Scalar scalar;
    bool is_handle; /* it was set as an lk_array */
} Argument;

typedef struct Execution {
    const Function *plan;
    const Argument *arguments;
    Result *results;
    Backend *backend;
    const atomic_int *stop;
    DerivedKernels *derived; /* the program's */

    /* Each may be null, and may throw. */
    void *context;
    /* Comes before the first graph, if there are steps to come whose shapes have not been checked,
     * or if the graph might pass the memory limit. */
    void (*look_ahead)(void *context);
    void (*after_batch)(void *context);
    /* Takes each item of a streamed result, which is otherwise gathered. */
    void (*take_item)(void *context, const Port *result, const lk_view *item);
    void (*take_line)(void *context, const char *line); /* of a `print` */

    Saver *saver;      /* or null */
    const Loan *loans; /* by parameter and then by result; or null */

    int64_t memory_limit;  /* bytes; 0: none */
    uint64_t steps, cells; /* run so far */
    unsigned applied;      /* lk_optimisations */

    struct Previewer *previewer; /* null, unless this is a preview: see plan/preview.h */
    void (*start_previewing)(struct Frame *frame); /* makes a new frame do without the data */
} Execution;
