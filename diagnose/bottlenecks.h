/* What holds a plan back, judged on the steps that really run: those that the graph's passes leave.
 *
 * Each bottleneck has a rough cost in cycles, which serves only to rank it and to leave out the
 * slight ones. */
#pragma once

#include "diagnose/costs.h"
#include "diagnose/json.h"
#include "graph/cost.h"

typedef enum BottleneckKind {
    EMPTY_LANES,
    MASKED_CELLS,
    GATHERS,
    END_OF_GROUP,
    WAIT
} BottleneckKind;

/* One cause at one place in the source. */
typedef struct Bottleneck {
    BottleneckKind kind;
    Place place;
    const Account *account; /* of a merged step, the kernel with the most work */
    const char *words;      /* to follow the kernel's name, for the costliest call */
    double cycles, costliest;
    double count;
} Bottleneck;

typedef LIST(Bottleneck) BottleneckList;

/* Starts with the first two fields set. */
typedef struct Bottlenecks {
    PlanCosts *costs;
    Processor processor;
    LIST(Compiled *) compiled;
    BottleneckList found;
    double cycles; /* of all steps */
} Bottlenecks;

/* Also tells each account what was compiled for it. */
void bottlenecks_add_graph(Bottlenecks *bottlenecks, const Graph *graph);

/* Those that cost a notable share of the plan's time, from the worst down. */
BottleneckList worst_bottlenecks(const Bottlenecks *bottlenecks);

const char *bottleneck_sentence(Arena *arena, const Bottleneck *bottleneck);
/* Adds all to the report's object, and all but `told`, which may be null, to its text. */
void add_bottlenecks(Text *text, Json json, BottleneckList list, const Bottleneck *told);
