/* An account for each kernel of a plan, with what its calls come to by the static counts. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/cost.h"
#include "plan/backend.h"
#include "simd/layout.h"

/* What some calls of a kernel do, as it is written. */
typedef struct Work {
    double cells, reads;
    double elements; /* of the arrays that are read */
    double operations;
    double bytes;  /* that must move: each element once, however often it is read */
    double misses; /* of the cache, where the data chooses the places and is in no order */
} Work;

/* What a profile found. A rewritten kernel's are those of what ran in its place. */
typedef struct Measures {
    double seconds, waiting; /* the second is the part that an average thread spent idle */
    double *merging; /* by slot: the part of that which went to clearing and merging a collector */
    double reads, writes, operations;
    double misses, collisions; /* of the accesses that land where the data says, and of all emits */
    double vectors, lanes_active; /* summed over the nodes that ran */
    double gathers, lines;        /* vector reads whose lanes lie apart, and their cache lines */
} Measures;

/* A kernel as the graph's passes leave it. It may do the work of several of the user's. */
typedef struct Compiled {
    Layout layout;
    const Binding *binding; /* of its largest call */
    Place edges[MAX_RANK];  /* by axis: what makes cells near its ends run masked */
    /* Of its general version, and of its interior if it has one. */
    Analysis analyses[2];
    LIST(struct PricedCall) priced;
} Compiled;

/* In seconds. The parts overlap, and leave out what it costs to start a step. */
typedef struct Times {
    double all, arithmetic, memory, merging;
} Times;

/* What is predicted of an account's calls, apart from their misses. See diagnose/forecast.h. */
typedef struct Forecast {
    Times times;
    double threads;
    const Array *merged; /* the collector that takes longest to merge, or null */
    int copies;          /* of its bins; none for a log */
    double costliest_merge;
} Forecast;

/* One of the user's kernels, as it is written. */
typedef struct Account {
    const char *name;
    Place place;
    const Function *kernel; /* null for a built-in step, which has none of the next three */
    Analysis analysis;
    Layout layout;
    double *counts;           /* by segment */
    bool is_part_of_built_in; /* such as `sort`, whose source the user does not have */

    int64_t calls;
    Work work;
    bool is_estimate;
    int64_t *unread;        /* by slot: the calls whose result nobody read */
    const Binding *largest; /* its call with the most cells */
    int64_t footprint;      /* the bytes of the arrays of its largest call */
    bool is_rewritten;      /* that call runs by a rewrite */
    const Processor *processor;
    Forecast forecast;
    Measures measures;
    NodeCounts *nodes;        /* by position, if a run has counted them */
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
    LIST(Compiled *) compiled;
    int64_t spent; /* on counting, in nodes */
} PlanCosts;

/* How the executor ran a step. */
typedef struct Scheduling {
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

static inline const NodeCounts *counts_of(const Account *account, const Node *node) {
    return &account->nodes[origin_of(&account->analysis.origins, node)->position];
}

static inline double merging_of(const Account *account, const Array *collector) {
    return account->measures.merging[collector->slot];
}

/* Multiplies the times that were measured. */
void scale_measures(const PlanCosts *costs, double factor);

/* Zero where there is nothing to divide by. */
static inline double ratio_of(double a, double b) {
    return b > 0 ? a / b : 0;
}
