/* The table of calls that a backend fills in.
 *
 * The walker (plan/walk.h) runs a plan's scalar code ahead of its kernels, and collects their calls
 * as steps. It hands over a graph of them when the plan needs something that a kernel computes, or
 * when it has enough. So a backend sees long runs of steps with their real shapes and scalars,
 * however the plan spelt them, already rewritten and grouped. It sizes the groups and runs them.
 *
 * Every call is made on the run's own thread, and fails by throwing to the run's error. */
#pragma once

#include "graph/passes.h"
#include "plan/deferred.h"
#include "plan/loan.h"
#include "plan/owned.h"

/* One of the plan's results. */
typedef struct Result {
    lk_view output;           /* the caller's memory for it, if the data is not null */
    Value *value;             /* set once the plan has ended, unless it is a scalar or streamed */
    OwnedArray *owned;        /* an array, once delivered, unless it went to `output` */
    lk_view view;             /* what the caller sees */
    Scalar scalar, imaginary; /* with room for a complex one's second part */
    bool is_streamed;         /* so the walker fills `output`, which is no working space */
} Result;

/* What a backend takes, beyond kernels as written and one wait for each scalar. */
enum {
    TAKES_SIMPLIFIED = 1 << 0,
    TAKES_VARIANTS = 1 << 1,   /* see ir/variants.h */
    TAKES_DEFERRED = 1 << 2,   /* graphs that go on past a scalar which the plan has yet to see */
    TAKES_ELEMENTS = 1 << 3,   /* STEP_ELEMENT; and STEP_UPDATE, unless it has a queue */
    TAKES_REPETITION = 1 << 4, /* see Graph.repetition */
};

typedef struct Backend Backend;
struct Backend {
    int batch_steps; /* the most of the plan's steps in one graph */

    /* Comes first in each execution. The results stay valid until `end`. */
    void (*begin)(Backend *backend, Result *results, int count);
    /* Runs a graph, and may not keep the pointers. For the last one the results have their values.
     * Afterwards the walker drops each value with no holders. */
    void (*run)(Backend *backend, Graph *graph);
    /* Copies elements of a value that is not given from outside, in C order. */
    void (*read)(Backend *backend, const Value *value, int64_t first, int64_t count, void *into);
    /* Waits for all steps. Then copies each result that has a value into its output, or else sets
     * its `owned`. One value may be several results, and may be given from outside. */
    void (*deliver)(Backend *backend);
    /* Frees a value's storage, which is not null. Never throws. */
    void (*drop)(Backend *backend, Value *value);
    /* Comes last, after every drop, also if the execution failed. Never throws. */
    void (*end)(Backend *backend);

    void (*report)(Backend *backend, lk_report *report); /* its own fields; after `end` */
    void (*destroy)(Backend *backend);

    unsigned takes;
    _Atomic unsigned float_exceptions; /* for the report; any thread adds to it */
    GraphTarget target;
    struct Queue *queue;             /* if `run` does not wait for the steps; or null */
    const struct Ranked *ranked;     /* if its arrays are spread over processes; or null */
    const struct Borrower *borrower; /* if it can work in the memory of loans; or null */

    /* A backend that cannot say which step and cell failed first sets `wants_replay` and throws.
     * The plan is then walked again, and from that graph on `replaying` is set, each graph has one
     * step, and the backend must find the fault in it. */
    bool wants_replay, replaying;
    int64_t memory_limit; /* the execution's, set before `begin` */
};

enum { MOST_READBACKS = 256 /* in one wait */ };

/* Asks for all of a value's elements. */
typedef struct Readback {
    Value *from;
    void *into;
} Readback;

/* Steps on a queue leave their scalars on the device, and take deferred ones from there. */
typedef struct Queue {
    /* A bit for each of a kernel's scalar parameters that can be late. See Binding. */
    uint64_t (*late_parameters)(Backend *backend, const Function *kernel);
    /* Waits for all steps, and throws if one has failed. It fetches the deferred scalars and the
     * readbacks, as `deliver` then does too. */
    void (*settle)(Backend *backend);
    /* After a failure or a stop: waits briefly for the steps that were launched, and fetches what
     * they made of those. Returns the number of the first step that did not run. */
    int64_t (*salvage)(Backend *backend);
    /* Stacks values of one shape, whose steps have been launched, in an array on the device. */
    OwnedArray *(*stack)(Backend *backend, Value *const *items, int count, lk_view view);
    bool computes_wide; /* scalars of eight bytes */

    /* The walker sets these. */
    Deferred *deferred;
    const Readback *readbacks;
    int readback_count;
} Queue;

/* The first two come after `begin`. The loans last until `end`. */
typedef struct Borrower {
    /* Makes an argument's value one that the backend stores, in memory that it only reads. */
    void (*read_from)(Backend *backend, Value *value, const Loan *loan);
    /* Says how a result's output lies. One that is an argument's memory is not yet to be written.
     */
    void (*write_to)(Backend *backend, int result, const Loan *loan);
    /* From here on it may be, once that argument's value is dead. Nothing then stops the run. This
     * comes before `deliver`. */
    void (*overwrite)(Backend *backend, Value *value, int result);
    /* Comes before the passes. It may reverse the axes of the graph's steps and values (see
     * graph/reverse.h), and then returns true. */
    bool (*turn)(Backend *backend, Graph *graph, DerivedKernels *kernels);
    /* Puts the values right again, after the graph has run or anything has thrown. Never throws. */
    void (*turn_back)(Backend *backend);
} Borrower;

/* The rows of an array that this process has, in C order. */
typedef struct ArrayShare {
    lk_view view;
    int64_t first_row, all_rows;
    bool is_split; /* or else every process has all of it, and the rows are not filled in */
} ArrayShare;

/* Every process makes each of these calls together. */
typedef struct Ranked {
    int processes, own;
    /* Its share of a value, which is then not read whole. That lasts until the next call. */
    ArrayShare (*lend)(Backend *backend, const Value *value);
    /* Makes a new value one that is given from outside. The caller fills in its share. */
    ArrayShare (*adopt)(Backend *backend, Value *value);
    /* Replaces each number with the sum of all processes', which wraps. */
    void (*add_up)(Backend *backend, uint64_t *numbers, int count);
} Ranked;
