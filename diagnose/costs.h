/* An account for each kernel of a plan, with what its calls come to by the static counts. */
#pragma once

#include "diagnose/analysis.h"
#include "diagnose/price.h"
#include "plan/backend.h"

/* What some calls of a kernel do, as it is written. */
typedef struct Work {
    double cells, reads;
    double elements; /* of the arrays that are read */
    double operations;
    double bytes;   /* that must move: each element once, however often it is read */
    double seconds; /* by the model in diagnose/price.h */
} Work;

/* What a profile found. A rewritten kernel's are those of what ran in its place. */
typedef struct Measures {
    double seconds, waiting; /* the second is the part that an average thread spent idle */
    double reads, operations;
    double vectors, lanes_active; /* summed over the nodes that ran */
    double gathers, lines;        /* vector reads whose lanes lie apart, and their cache lines */
} Measures;

/* A kernel as the graph's passes leave it. It may do the work of several of the user's. */
typedef struct Compiled {
    Layout layout;
    const Binding *binding; /* of its largest call */
    Place edges[MAX_RANK];  /* by axis: what makes cells near its ends run masked */
} Compiled;

/* One of the user's kernels, as it is written. */
typedef struct Account {
    const char *name;
    Place place;
    const Function *kernel; /* null for a built-in step, which has none of the next three */
    Analysis analysis;
    Layout layout;
    double *counts; /* by segment */

    int64_t calls;
    Work work;
    bool is_estimate;
    int64_t *unread;        /* by slot: the calls whose result nobody read */
    const Binding *largest; /* its call with the most cells */
    int64_t footprint;      /* the bytes of the arrays of its largest call */
    bool is_rewritten;      /* that call runs by a rewrite */
    Measures measures;
    const Compiled *compiled; /* for its calls with the most work; null if none has a cell */
    double compiled_work;

    /* The latest call that was counted, for those like it. */
    Scalar *setup;
    double *last_counts;
    Work last_work;
} Account;

typedef struct PlanCosts {
    Arena *arena, *scratch;
    Processor processor;
    VectorUnit unit;
    LIST(Account *) accounts; /* in the order of their first calls */
    int64_t spent;            /* on counting, in nodes */
} PlanCosts;

/* How the executor ran a step. */
typedef struct Scheduling {
    int threads; /* that share it as written */
    bool is_rewritten;
    int times; /* that its batch was repeated */
} Scheduling;

/* The account of what the step calls, opened now if it has none. */
Account *account_of(PlanCosts *costs, const Step *step);
/* Enters step `index` of its batch, as the batch ends. */
void costs_add_step(PlanCosts *costs, const Step *step, int index, Scheduling scheduling);

Work total_work(const PlanCosts *costs);

/* The values of the setup block of a version in the Layout of the binding's kernel. */
const Scalar *evaluate_setup(Arena *arena, const Function *kernel, const Binding *binding);
/* A copy without the scalars, with each array's extents in the order of memory, as in a Layout. */
const Binding *keep_binding(Arena *arena, const Binding *binding);
/* The share of the lanes that have a cell. */
double filled_share(const Layout *layout, const Binding *binding);

/* How often a node of the kernel ran. */
static inline double times_run(const Account *account, const Node *node) {
    return account->counts[account->analysis.segment[node->id]];
}

/* Zero where there is nothing to divide by. */
static inline double ratio_of(double a, double b) {
    return b > 0 ? a / b : 0;
}
