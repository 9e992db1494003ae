/* Runs a skewed piece (see graph/skew.h) as a pipeline of threads.
 *
 * Times on the frame's second axis are cut into strips, which the threads take in order. Each
 * advances along the first axis a front at a time, and never passes the thread with the strip
 * before. So what one strip needs of the last is still in a cache, and a thread waits only for that
 * one. */
#pragma once

#include "backends/cpu/tiling.h"
#include "graph/skew.h"

typedef struct Pipeline {
    const Skew *skew; /* it may go on past this piece */
    int members, end;
    int shares, strips;
    int advance; /* the times in a front */
} Pipeline;

/* ---- pipeline_size.c ---- */

/* A piece from step `first` of a loose graph, or null if the steps are better run another way.
 * `group` is the one that the step has in the executor's own graph. */
const Pipeline *choose_pipeline(Executor *executor, const Graph *loose, const Group *group,
                                int first);
/* Whether a step is large enough for that to be worth asking. */
bool may_start_pipeline(const Executor *executor, const Step *step);

/* ---- pipeline.c ---- */

void schedule_pipeline(Executor *executor, const Pipeline *pipeline);
