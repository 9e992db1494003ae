/* The table of calls that a backend fills in, and what passes through it.
 *
 * The walker (plan/walk.h) runs a plan's scalar code ahead of its kernels, and collects their calls
 * as steps. It hands over a batch when the plan needs something that a kernel computes, or when the
 * batch is full. So a backend sees long runs of steps with their real shapes and scalars, however
 * the plan spelt them, and is free to fuse and tile them and to pick their storage.
 *
 * Every call is made on the run's own thread, and fails by throwing to the run's error. */
#pragma once

#include <stdatomic.h>

#include "plan/binding.h"
#include "plan/tape.h"

/* An array that has left its run: a result, or an lk_array. It is dense, and never changes. */
typedef struct Kept Kept;
struct Kept {
    atomic_int holders;
    lk_view view; /* its data is null while the elements are only on a device */
    /* Fills in view.data. Null if it is always there. May be called from any thread. */
    lk_status (*fetch)(Kept *kept, Error *error);
    void (*destroy)(Kept *kept);
};

Kept *kept_hold(Kept *kept);
void kept_release(Kept *kept); /* which may be null */
/* Takes over `view.data`, a block from base/memory.h, even if it throws. */
Kept *kept_from_heap(Error *error, lk_view view);

/* Half-open, along axis 0. Rows past the ends stand for those that `wrap` would find there. */
typedef struct Rows {
    int64_t first, end;
} Rows;

/* An array as a plan sees it: written by one step, or given from outside, and never changed. A
 * backend may reuse its storage after its last step if it has no holders. */
typedef struct Value {
    Type type;
    int rank;
    int64_t extent[MAX_RANK]; /* a list's is -1 until the backend has run its step and set it */
    int holders;              /* variables that may still read it */
    int first_step;           /* of this batch, that writes it; or -1 */
    int last_step;            /* of this batch, that reads or writes it; or -1 */
    const void *host;         /* if given from outside: its elements, dense and read-only */
    Kept *kept;    /* and their owner, if they have one; `host` is then its view's data */
    void *storage; /* the backend's own */
    Scalar single; /* room for `host` to point at, for a scalar */
    int entry;     /* of any other scalar, on the tape if the backend has one */
    /* Null, or the only rows that it has, which are all that `host` or a result's output holds:
     * those of the Part that writes it, or at least those that parts read. */
    const Rows *rows;
    struct Value *next, *next_free; /* the walker's own */
} Value;

/* Of the rows that it has. */
int64_t value_elements(const Value *value);

static inline int64_t value_bytes(const Value *value) {
    return value_elements(value) * type_size(value->type);
}

static inline bool value_dies_at(const Value *value, int step) {
    return value->holders == 0 && value->last_step == step;
}

typedef enum StepKind {
    STEP_KERNEL,    /* the values are by slot; a scalar collector's has rank 0 */
    STEP_ZEROS,     /* -> zeros */
    STEP_SCAN,      /* array -> its running sums */
    STEP_SLICE,     /* array -> its elements from `offset` on */
    STEP_SET_SLICE, /* array, part -> the array with its elements from `offset` on replaced */
    /* These two are for a backend with a tape. */
    STEP_ELEMENT, /* array -> its element at `offset` */
    STEP_GUESS    /* the arrays that are alive. Only for `run_ahead`. */
} StepKind;

enum { MOST_GUESSES = 256 /* in one batch */, MOST_READBACKS = 256 /* in one wait */ };

/* The value that an entry of the tape must have, for the plan to go on with the steps after. */
typedef struct Guess {
    int entry;
    Scalar likely;
} Guess;

/* Asks for all of a value's elements. */
typedef struct Readback {
    Value *from;
    void *into;
} Readback;

typedef struct Step Step;

/* One MPI rank's part of a kernel's step. Only the reference and CPU backends are given these. */
typedef struct Part {
    /* Of the domain, and not empty. Those of a step that collects lie inside the domain, and cut
     * neither a block of a float sum nor a chunk that has bins. */
    Rows rows;
    bool in_one_pass; /* with the other steps of its batch: see Backend.steps_in_one_pass */
    void *context;
    /* Takes what was collected, unmerged: `count` sets of sinks in cell order, each by slot. No
     * collector but a list is then stored, and no `from` is read. It may throw. */
    void (*take_sinks)(void *context, const Step *step, const struct Sink *sinks, int count);
    /* For the reference backend alone: gives the elements of inputs whose rows are empty. */
    Scalar (*read)(void *context, int slot, const int64_t *index);
    bool skips_faults; /* and goes on to the next cell after one fails, for the sake of its reads */
} Part;

struct Step {
    StepKind kind;
    Place place;
    const Binding *binding; /* of a kernel; steps with the same shapes and scalars often share it */
    int64_t offset;         /* in elements, in C order */
    int input_count, count;
    Value **values;   /* the inputs, then the outputs */
    const Part *part; /* or null, for the whole domain */
    int entries;      /* of the tape, that must be worked out before it */
    Guess guess;
    const Step *stands_for; /* if a backend made it, to do some of another step's work */
};

/* Of a kernel's step, or of its part. */
Box step_box(const Step *step);
int64_t step_cells(const Step *step);
/* Whether the step's first sink for a collector may absorb the next ones. That would regroup a
 * float sum where earlier cells are on another rank. */
bool step_may_absorb(const Step *step, const Array *collector);
/* What the step calls, as the user knows it. */
const char *step_name(const Step *step);

/* One of the plan's results. */
typedef struct Result {
    lk_view output; /* the caller's memory for it, if the data is not null */
    Value *value;   /* set once the plan has ended, unless it is a scalar or streamed */
    Kept *kept;     /* an array, once delivered, unless it went to `output` */
    lk_view view;   /* what the caller sees */
    Scalar scalar;
} Result;

/* A batch to be run several times. Before each time but the first, each of `starts` is to be given
 * the elements of its like in `ends`, unless the two are the same, or null. All are held. */
typedef struct Repetition {
    int times, count;
    Value **starts, **ends;
} Repetition;

typedef struct Backend Backend;
struct Backend {
    int batch_steps; /* the most in one batch */

    /* Comes first in each execution. The results stay valid until `end`. */
    void (*begin)(Backend *backend, Result *results, int count);
    /* Runs a batch. It need not wait for the steps, but may not keep the pointers. In the last
     * batch the results have their values. Afterwards the walker drops each value with no holders.
     */
    void (*run)(Backend *backend, const Step *steps, int count);
    /* Copies elements of a value that is not given from outside, in C order. */
    void (*read)(Backend *backend, const Value *value, int64_t first, int64_t count, void *into);
    /* Waits for all steps. Then copies each result that has a value into its output, or else sets
     * its `kept`. One value may be several results, and may be given from outside. */
    void (*deliver)(Backend *backend);
    /* Frees a value's storage, which is not null. Never throws. */
    void (*drop)(Backend *backend, Value *value);
    /* Comes last, after every drop, also if the execution failed. Never throws. */
    void (*end)(Backend *backend);

    void (*report)(Backend *backend, lk_report *report); /* its own fields; after `end` */
    void (*destroy)(Backend *backend);

    /* A backend that cannot say which step and cell failed first sets `wants_replay` and throws.
     * The plan is then walked again, and from that batch on `replaying` is set, each batch has one
     * step, and the backend must find the fault in it. */
    bool wants_replay, replaying;
    bool takes_variants; /* its steps have a kernel's best variant; see ir/variants.h */

    int64_t memory_limit; /* the execution's, set before `begin` */

    /* For a backend whose arrays are spread over several processes: how many, and this one's rows
     * of an item for the host, which is then not read whole. */
    int processes;
    lk_view (*lend_item)(Backend *backend, const Value *value);
    /* For a backend that runs parts, and may be null: how many of the steps from `first` it would
     * run together, with no storage for what passes between them. */
    int (*steps_in_one_pass)(Backend *backend, const Step *steps, int first, int end);

    /* May be null. Like `run`, and returns how many times it ran the batch: as asked, or once. */
    int (*repeat)(Backend *backend, const Step *steps, int count, const Repetition *repetition);

    /* The rest are for a backend whose `run` does not wait. Its steps leave their scalars on a
     * tape, and take them from there. */

    Tape *tape;
    bool computes_wide; /* entries of eight bytes */
    /* A bit for each of a kernel's scalar parameters that can be late. See Binding. */
    uint64_t (*late_parameters)(Backend *backend, const Function *kernel);
    /* Waits for all steps, and throws if one has failed. It fetches the tape and these readbacks,
     * as `deliver` then does too. */
    void (*settle)(Backend *backend);
    const Readback *readbacks;
    int readback_count;
    /* After a failure or a stop: waits briefly for the steps that were launched, and fetches the
     * tape and those readbacks that they made. Returns how many of the execution's steps ran. */
    int64_t (*salvage)(Backend *backend);
    /* May be null. Runs a batch that ends in a guess, up to the first guess that is wrong, and
     * fetches the tape so far. Returns how many guesses it reached. The steps before the last of
     * those will then come again through `run`, and need only their storage. See plan/scout.c. */
    int (*run_ahead)(Backend *backend, const Step *steps, int count);
};

/* Those that it has. */
Rows value_rows(const Value *value);
/* For the value's rows, dense at `data`. */
Window value_window(const Value *value, const void *data);
/* The type and shape, with no data. */
lk_view value_view(const Value *value);
int64_t view_bytes(const lk_view *view);

_Noreturn void throw_over_limit(Error *error, int64_t needed, int64_t limit, const char *purpose);
