/* What holds a plan back, judged on the steps that really run: those that the graph's passes leave.
 *
 * Each bottleneck has a cost, by which it is ranked, and from which follows what a change would
 * gain. */
#pragma once

#include "diagnose/causes.h"
#include "diagnose/json.h"
#include "graph/schedule.h"

/* Starts with the first field set. */
typedef struct Bottlenecks {
    PlanCosts *costs;
    BottleneckList found;
} Bottlenecks;

/* Also adds the graph to the forecast. */
void bottlenecks_add_graph(Bottlenecks *bottlenecks, const Graph *graph,
                           const StepSchedule *schedules);

/* Those that cost a notable share of the plan's time, from the worst down. */
BottleneckList worst_bottlenecks(const Bottlenecks *bottlenecks);

const char *bottleneck_sentence(Arena *arena, const Bottleneck *bottleneck);
/* Adds all to the report's object and its text. Of `told`, which may be null, the text has had the
 * finding, and gets only the advice. */
void add_bottlenecks(Text *text, Json json, BottleneckList list, const Bottleneck *told);
