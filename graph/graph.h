/* The step graph: a batch of a plan's steps, and the values that they pass on.
 *
 * Each value is written once, so the graph's edges are its values, and its steps are listed in an
 * order that respects them. Passes (graph/passes.h) replace steps, and then cut them into groups
 * (graph/group.h). A backend sizes and runs those. */
#pragma once

#include "graph/binding.h"

/* An array as a plan sees it: written by one step, or given from outside, and never changed. A
 * backend may reuse its storage after its last step if it has no holders. */
typedef struct Value {
    Type type;
    int rank;
    int64_t
        extent[MAX_RANK]; /* a list's is unknown until the backend has run its step and set it */
    int planes;           /* how it is stored: see memory_axis() */
    int holders;          /* variables that may still read it */
    int first_step;       /* of this graph, that writes it; or -1 */
    int last_step;        /* of this graph, that reads or writes it; or -1 */
    bool is_result;       /* of the run */
    const void *host;     /* if given from outside: its elements, dense and read-only */
    bool is_one_row;      /* those are one row, which stands for every row */
    struct OwnedArray *owned; /* and their owner, if they have one */
    void *storage;            /* the backend's own */
    Scalar single;            /* room for a scalar's value */
    int entry;                /* of a deferred scalar (see plan/deferred.h), or -1 */
    /* Null, or the only elements that it has: those of the Part that writes it, or at least those
     * that parts read. Indices past the ends stand for those that `wrap` would find there. */
    const Box *box;
    /* Null, or a box round that one, which `host` has room for. A step then writes it there. */
    const Box *room;
    /* One that graph after graph reads in planes gets a copy that lasts as long as it does. The
     * walker gives it that, with no planes, for `layout` to fill. */
    bool was_copied;
    struct Value *copy;
    struct Value *next, *next_free; /* the walker's own */
} Value;

/* A value with no holders, that no step has yet. */
Value value_new(Type type, int rank, const int64_t *extent);
/* The elements that it has. */
Box value_box(const Value *value);
int64_t value_elements(const Value *value);
/* For the value's room, or else its box, with no gaps at `data`. */
Window value_window(const Value *value, const void *data);
/* The type and shape, with no data. */
lk_view value_view(const Value *value);
int64_t view_bytes(const lk_view *view);
/* Whether one could be stored where the other is. */
bool values_are_alike(const Value *a, const Value *b);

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
    STEP_UPDATE,    /* array, scalar -> the array with `op` of the two at `offset` */
    STEP_ELEMENT    /* array -> its element at `offset` */
} StepKind;

/* What a step does in its group. */
typedef enum Role {
    ROLE_MEMBER, /* it runs tile by tile */
    ROLE_PATCH,  /* it changes a few elements of what a member makes, as a point source does */
    ROLE_PROBE,  /* it reads a few, as a receiver does */
    ROLE_BEFORE, /* it is small, and needs nothing of the group's */
    ROLE_AFTER   /* it is small, and no member needs it */
} Role;

typedef struct Step Step;

/* Some cells of a kernel's step, such as one MPI rank's. */
typedef struct Part {
    Box box;      /* not empty; it may pass the domain's ends, as a value's may */
    unsigned cut; /* a bit for each axis on which the parts of its graph are not the whole domain */
    /* The cells of that whose emits count. They lie inside the domain, and cut neither a block of a
     * float sum nor a chunk that has bins. They are all of the box if any emit is to an array. */
    Box counted;
    bool in_one_pass; /* with the other steps of its graph, with no storage between them */
    void *context;
    /* Takes what was collected, unmerged: `count` sets of sinks in cell order, each by slot. No
     * collector but a list is then stored, and no `from` is read. It may throw. */
    void (*take_sinks)(void *context, const Step *step, const struct Sink *sinks, int count);
    /* If set, it may read and change an output's new cells before anything else does, on any
     * thread. Cells that several tiles make are `owned` by one. Returning false is a fault. */
    bool (*finish)(void *context, int slot, const Window *window, const Box *made,
                   const Box *owned);
    /* For the reference backend alone: gives the elements of inputs whose boxes are empty. */
    Scalar (*read)(void *context, int slot, const int64_t *index);
    bool skips_faults; /* and goes on to the next cell after one fails, for the sake of its reads */
} Part;

struct Step {
    StepKind kind;
    Place place;
    const Binding *binding; /* of a kernel; steps with the same shapes and scalars often share it */
    int64_t offset;         /* in elements, in C order */
    Op op;
    bool may_stay_unset; /* zeros that a sweep sets all of before it reads any */
    int input_count, count;
    Value **values;   /* the inputs, then the outputs */
    const Part *part; /* or null, for the whole domain */
    int entries;      /* deferred scalars that must be worked out before it */

    int64_t number;    /* of the steps before it in the run */
    uint64_t literals; /* a bit for each scalar that the call gives as a constant */
    uint64_t steady;   /* and for each i32 that follows from no loop of the plan's */
    double times;      /* about how often the run makes this call */
    bool begins_round; /* it is the first of a loop's round, or the first after a loop */

    int source;            /* the step of the plan's that it does the work of, by its index */
    const Step *merged[2]; /* or the two that it does */
    bool is_added;         /* a pass has added it, to serve that step */
    bool sets_few;         /* it copies all but a few cells of an input, and cannot fail */
    const Binding *thin;   /* of such a one that is not merged: the kernel that sets only those */
    bool is_harmless;      /* and that reads no element that it sets */
    Role role;
    unsigned halved; /* a bit for each axis on which its cells are every other one of its group's */
};

/* Of a kernel's step, or of its part. */
Box step_box(const Step *step);
int64_t step_cells(const Step *step);

/* Gets cells of a part that lie inside the domain, and stand for those `shift` further on. */
typedef bool PartVisitor(void *context, const Box *cells, const int64_t *shift, bool are_counted);
/* Cuts what a box has of a step's part into such boxes, and stops at one that returns false. */
bool visit_part(const Step *step, const Box *box, PartVisitor *visit, void *context);
/* A slot's window, for cells that are shifted so. */
Window shifted_window(const Step *step, int slot, Window window, const int64_t *shift);

/* What the step calls, as the user knows it. */
const char *step_name(const Step *step);
/* How many of the plan's steps it does. */
int step_sources(const Step *step);
/* The first slot from `first` on that holds the value, or -1. */
int step_slot(const Step *step, int first, const Value *value);

typedef LIST(Step) StepList;

/* Why something was not done. */
typedef struct Obstacle {
    const char *reason;
    const char *name; /* of an array or a kernel, that the reason ends with; or null */
    Place place;
} Obstacle;

/* Steps in a row that can run together, tile by tile. See graph/group.h. */
typedef struct Group {
    int first, end;
    Obstacle ended_by; /* it has no reason if the group only reached the end of a full batch */
    bool is_joined;    /* to the next, by tiles that hold both: the backend sets this */
} Group;

/* A graph to be run several times. Before each time but the first, each of `starts` is to be given
 * the elements of its like in `ends`, unless the two are the same, or null. All are held. */
typedef struct Repetition {
    int times, count;
    Value **starts, **ends;
} Repetition;

/* Why a batch is run, and so why its graph has no more steps. */
typedef enum Occasion {
    BATCH_IS_FULL,
    BATCH_IS_AWAITED, /* the plan needs something that it computes */
    BATCH_IS_LAST
} Occasion;

typedef struct Graph {
    Arena *arena;
    lk_math math;
    StepList steps;
    StepList sources;             /* the steps as the plan made them */
    LIST(Group) groups;           /* in order; each step is in one */
    const Repetition *repetition; /* or null */
    int times;                    /* that it was run: the backend sets this if it repeats it */
    unsigned applied;             /* the lk_optimisations that passes and the backend have used */
    Occasion occasion;
    KnownBindings *known; /* for the passes */
} Graph;

/* Sets each value's first and last step. */
void link_steps(StepList steps);
