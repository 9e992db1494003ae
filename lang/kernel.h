/* A kernel of the source, as it is being turned into kernels of the IR.
 *
 * An IR kernel's domain starts at 0, its cells are independent, and its per-cell outputs have the
 * domain's shape. A source kernel's ranges, `from` and order are built from those and from `set`
 * collectors, so no backend needs to know of them. */
#pragma once

#include "lang/formula.h"

typedef struct Axis {
    const Named *named;
    Span span;
    int direction; /* in which the sweep takes the span's positions; 0 if it has no order */
    /* Of the cell under way: its index, and the number of that in the span. */
    Node *index, *position;
} Axis;

/* A per-cell output or a collector. */
typedef struct Output {
    const Named *named;
    const char *name;
    Type type;
    Type carried;  /* in which its collector gathers */
    int rank;      /* 0 for a list */
    int domain_at; /* the first of its axes that is the domain's */
    Node *extent[MOST_AXES];
    Array *from;
    Array *start; /* the parameter that it starts as, if it is a collector */
    Array *array;
    Array *imaginary; /* a second collector, for a complex scalar or list */
} Output;

typedef struct Kernel {
    Checker checker;
    Builder builder;
    const Declaration *declaration;
    Item *parameters;
    Node *front; /* which call of a sweep's this is, if there are several */
    int rank;
    Axis axes[MOST_AXES];
    int count, per_cell; /* of outputs */
    Output *outputs;
} Kernel;

/* ---- kernel_signatures.c ---- */

typedef enum Purpose {
    FOR_ONE_CALL,
    FOR_FRONTS, /* it takes a front, and the arrays that earlier fronts have left */
    FOR_SURVEY, /* it is thrown away */
    FOR_PLAN    /* that makes the calls */
} Purpose;

/* Binds the parameters, and works out the axes and the outputs' shapes, in the setup block. */
Kernel *begin_kernel(Module *module, Global *global, Purpose purpose);
/* The per-cell outputs become ARRAY_OUTPUT, or else `set` collectors. */
void add_results(Kernel *kernel, ArrayKind per_cell);
/* Lets the body read a named per-cell output. */
void declare_output(Kernel *kernel, Output *output);
/* Its type, as the port of a result shows it. */
const char *declared_output(Kernel *kernel, const Output *output);
/* The cell's own index on one of the domain's axes of an output. */
Node *own_index(const Kernel *kernel, const Output *output, int axis);

/* ---- kernels.c ---- */

/* Sets the IR's domain, and moves into the body. */
void begin_body(Kernel *kernel, Node *const *extents, const char *const *names, int rank);
/* Sets an axis's index from its position. */
void place_axis(Kernel *kernel, int axis, Node *position);
/* Checks the body for the cell that the axes give, and stores what it returns. */
void check_cell(Kernel *kernel);
/* Builds a body with a cell for each index of the ranges. */
void build_on_ranges(Kernel *kernel);
Function *finish_kernel(Kernel *kernel);

/* ---- sweeps.c, sweep_reads.c ---- */

typedef enum Schedule {
    SCHEDULE_NONE,
    SCHEDULE_LINES,     /* a cell for each index of the free axes, which loops along the others */
    SCHEDULE_FRONTS,    /* the same, but with one call for each index of the first ordered axes */
    SCHEDULE_DIAGONALS, /* every axis is ordered: a call for each diagonal of tiles */
    SCHEDULE_CHUNKS,    /* one cell does all, a part in each call */
    SCHEDULE_SERIAL     /* one cell does all, in one call */
} Schedule;

typedef struct Sweep {
    Kernel *kernel;
    Schedule schedule;

    /* What the survey finds of the reads of its outputs. */
    bool reads;
    bool reads_start; /* one may be of a cell that has not run */
    bool has_no_skew; /* one is too far from its cell for diagonals */
    int skew;         /* by which each row must lag behind the last, on the second axis */
    int last_crossed; /* the last free axis on which one leaves its own line, or NO_AXIS */

    /* While the body is checked, for reads of the cell just before. */
    int inner;           /* the axis of the innermost loop, or NO_AXIS */
    Node *follows_on;    /* that loop's last round was such a cell */
    Number *last_values; /* variables, by output; empty for one with components */
} Sweep;

/* Finds how a kernel's cells depend on each other. */
Sweep survey_sweep(Module *module, Global *global);
Number read_swept(Checker *checker, View view, Node *const *index);

static inline bool has_fronts(const Sweep *sweep) {
    return sweep->schedule >= SCHEDULE_FRONTS && sweep->schedule <= SCHEDULE_CHUNKS;
}

/* Adds the kernel's results, with those of each cell as swept collectors that it may read. */
void begin_sweep(Sweep *sweep, Kernel *kernel);
Kernel *build_sweep(Module *module, Global *global, Sweep sweep);
Node *count_fronts(Kernel *kernel, const Sweep *sweep);

/* ---- drivers.c ---- */

/* Whether an IR kernel's results are not yet the source's. */
bool needs_driver(const Kernel *kernel);
/* The plan that calls it, and finishes those. */
Function *build_driver(Module *module, Global *global, const Kernel *inner, const Function *callee,
                       const Sweep *sweep);
