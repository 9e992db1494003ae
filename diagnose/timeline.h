/* When each worker did what, turned into each kernel's time and its waiting.
 *
 * Steps whose work overlaps in time, as in a tile, form one stretch. Its length is shared among
 * them by the time that workers were busy with each, and the rest of their share is waiting. */
#pragma once

#include "diagnose/json.h"
#include "diagnose/ledger.h"

typedef struct Stint {
    double start, end, busy;
} Stint;

typedef struct Event {
    const char *name;
    double start, end;
} Event;

/* One worker's records. */
typedef struct Diary {
    Stint *stints; /* by step of the batch */
    Event *events;
    int event_count;
    bool is_full;
} Diary;

typedef struct Timeline {
    Ledger *ledger;
    Diary **workers;
    const Step *steps; /* of the batch under way */
    bool keeps_events;
} Timeline;

Timeline timeline_new(Ledger *ledger, int batch_steps);
/* A CpuObserver, whose context is the timeline. */
void timeline_record(void *timeline, int worker, const Step *step, int64_t cells, double start,
                     double end);
/* Adds the batch's times to the accounts. */
void timeline_end_batch(Timeline *timeline, StepList sources);

/* Fills an object in the Trace Event format. */
void write_trace(const Timeline *timeline, Json json);
