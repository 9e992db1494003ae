/* Runs a skewed piece (see graph/skew.h) as a pipeline of threads.
 *
 * Times on the frame's second axis are cut into strips, and each thread takes every n-th strip. It
 * advances along the first axis a front at a time, one front behind the thread with the strip
 * before. So what one strip needs of the next is still in a cache, and threads wait only for their
 * neighbours. */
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
