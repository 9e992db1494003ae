/* When each worker did what, turned into each kernel's time and its waiting.
 *
 * Steps whose work overlaps in time, as in a tile, form one stretch. Its length is shared among
 * them by the time that workers were busy with each, and the rest of their share is waiting. */
#pragma once

#include "diagnose/costs.h"
#include "diagnose/json.h"

enum { TIMED_COLLECTORS = 8 }; /* the last of a step's */

typedef struct Interval {
    double start, end, busy;
    double merging[TIMED_COLLECTORS]; /* parts of `busy`, from the last slot back */
    const Step *source;               /* set as the batch ends */
} Interval;

typedef struct Event {
    const char *name;
    double start, end;
} Event;

/* One worker's records. */
typedef struct WorkerLog {
    Interval *intervals; /* by step of the batch */
    Event *events;
    int event_count;
    bool is_full;
} WorkerLog;

typedef struct Timeline {
    PlanCosts *costs;
    WorkerLog **workers;
    bool keeps_events;
} Timeline;

Timeline timeline_new(PlanCosts *costs, int batch_steps);
/* A CpuObserver, whose context is the timeline. */
void timeline_record(void *timeline, int worker, const Step *step, int64_t cells, double start,
                     double end);
/* A CpuMergeObserver. */
void timeline_record_merge(void *timeline, int worker, const Step *step, int slot, double start,
                           double end);
/* Adds the batch's times to the accounts. */
void timeline_end_batch(Timeline *timeline, StepList sources);

/* Fills an object in the Trace Event format. */
void write_trace(const Timeline *timeline, Json json);
