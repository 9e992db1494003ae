#include "diagnose/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/cost.h"

enum { MOST_EVENTS = 1 << 16 }; /* of all workers, in a trace */

Timeline timeline_new(PlanCosts *costs, int batch_steps) {
    Arena *arena = costs->arena;
    int threads = costs->processor.threads;
    Timeline timeline = {costs, NEW_ARRAY(arena, WorkerLog *, threads), .keeps_events = true};
    for (int worker = 0; worker < threads; worker++) {
        WorkerLog *records = timeline.workers[worker] = NEW(arena, WorkerLog);
        records->intervals = NEW_ARRAY(arena, Interval, batch_steps);
        records->events = NEW_ARRAY(arena, Event, MOST_EVENTS / threads);
    }
    return timeline;
}

static void widen(Interval *interval, Interval more) {
    if (more.end == 0)
        return;
    interval->start = interval->end == 0 ? more.start : fmin(interval->start, more.start);
    interval->end = fmax(interval->end, more.end);
    interval->busy += more.busy;
    for (int i = 0; i < TIMED_COLLECTORS; i++)
        interval->merging[i] += more.merging[i];
}

/* A merged step's time is shared among those that it does, by their work. */
static void record_interval(WorkerLog *records, const Step *step, Interval interval) {
    if (!step->merged[0]) {
        widen(&records->intervals[step->source], interval);
        return;
    }
    double work[] = {step_work(step->merged[0]), step_work(step->merged[1])};
    for (int i = 0; i < 2; i++)
        record_interval(records, step->merged[i],
                        (Interval){interval.start, interval.end,
                                   .busy = interval.busy * work[i] / (work[0] + work[1])});
}

void timeline_record(void *context, int worker, const Step *step, int64_t cells, double start,
                     double end) {
    (void)cells;
    Timeline *timeline = context;
    WorkerLog *records = timeline->workers[worker];
    record_interval(records, step, (Interval){start, end, .busy = end - start});
    if (!timeline->keeps_events)
        return;
    records->is_full = records->event_count == MOST_EVENTS / timeline->costs->processor.threads;
    if (!records->is_full)
        records->events[records->event_count++] = (Event){step_name(step), start, end};
}

void timeline_record_merge(void *context, int worker, const Step *step, int slot, double start,
                           double end) {
    timeline_record(context, worker, step, 0, start, end);
    int from_last = step->count - 1 - slot;
    if (from_last < TIMED_COLLECTORS && !step->merged[0])
        ((Timeline *)context)->workers[worker]->intervals[step->source].merging[from_last] +=
            end - start;
}

static int by_start(const void *a, const void *b) {
    double first = ((const Interval *)a)->start, second = ((const Interval *)b)->start;
    return (first > second) - (first < second);
}

static void share_stretch(const Timeline *timeline, const Interval *first, const Interval *end,
                          Interval whole) {
    for (const Interval *at = first; at < end; at++) {
        if (at->source->kind == STEP_ELEMENT)
            continue;
        Measures *measures = &account_of(timeline->costs, at->source)->measures;
        double seconds = (whole.end - whole.start) * ratio_of(at->busy, whole.busy);
        measures->seconds += seconds;
        for (int i = 0; i < TIMED_COLLECTORS && i < at->source->count; i++)
            if (at->merging[i] > 0)
                measures->merging[at->source->count - 1 - i] += seconds * at->merging[i] / at->busy;
        measures->waiting += fmax(seconds - at->busy / timeline->costs->processor.threads, 0);
    }
}

void timeline_end_batch(Timeline *timeline, StepList sources) {
    Interval *steps = timeline->workers[0]->intervals, *end = steps + sources.count;
    for (int index = 0; index < sources.count; index++) {
        steps[index].source = &sources.items[index];
        for (int worker = 1; worker < timeline->costs->processor.threads; worker++) {
            widen(&steps[index], timeline->workers[worker]->intervals[index]);
            timeline->workers[worker]->intervals[index] = (Interval){0};
        }
    }
    /* Passes move steps, so the plan's order is not that of time. */
    qsort(steps, (size_t)sources.count, sizeof *steps, by_start);
    Interval stretch = {0}, *first = steps;
    for (Interval *at = steps; at < end; at++) {
        if (at->start >= stretch.end) {
            share_stretch(timeline, first, at, stretch);
            first = at;
            stretch = (Interval){0};
        }
        widen(&stretch, *at);
    }
    share_stretch(timeline, first, end, stretch);
    memset(steps, 0, sizeof *steps * (size_t)sources.count);
}

static Json add_event(Json events, const char *phase, const char *name, int worker) {
    Json event = json_object(events, NULL);
    json_string(event, "ph", phase);
    json_string(event, "name", name);
    json_number(event, "pid", 1);
    json_number(event, "tid", worker + 1);
    return event;
}

static double microseconds(double seconds) {
    return round(seconds * 1e9) / 1e3;
}

void write_trace(const Timeline *timeline, Json json) {
    int threads = timeline->costs->processor.threads;
    double origin = INFINITY;
    for (int worker = 0; worker < threads; worker++)
        if (timeline->workers[worker]->event_count)
            origin = fmin(origin, timeline->workers[worker]->events[0].start);
    Json events = json_array(json, "traceEvents");
    for (int worker = 0; worker < threads; worker++) {
        const WorkerLog *records = timeline->workers[worker];
        json_string(json_object(add_event(events, "M", "thread_name", worker), "args"), "name",
                    text_format(json.arena, "worker %d%s", worker,
                                records->is_full ? " (its first pieces of work only)" : ""));
        for (const Event *at = records->events; at < records->events + records->event_count; at++) {
            Json event = add_event(events, "X", at->name, worker);
            json_number(event, "ts", microseconds(at->start - origin));
            json_number(event, "dur", microseconds(at->end - at->start));
        }
    }
}
