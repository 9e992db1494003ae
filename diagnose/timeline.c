#include "diagnose/timeline.h"

#include <math.h>

#include "graph/cost.h"

enum { MOST_EVENTS = 1 << 16 }; /* of all workers, in a trace */

Timeline timeline_new(Ledger *ledger, int batch_steps) {
    Arena *arena = ledger->arena;
    int threads = ledger->hardware.threads;
    Timeline timeline = {ledger, NEW_ARRAY(arena, Diary *, threads), .keeps_events = true};
    for (int worker = 0; worker < threads; worker++) {
        Diary *diary = timeline.workers[worker] = NEW(arena, Diary);
        diary->stints = NEW_ARRAY(arena, Stint, batch_steps);
        diary->events = NEW_ARRAY(arena, Event, MOST_EVENTS / threads);
    }
    return timeline;
}

static void widen(Stint *stint, Stint more) {
    if (more.end == 0)
        return;
    stint->start = stint->end == 0 ? more.start : fmin(stint->start, more.start);
    stint->end = fmax(stint->end, more.end);
    stint->busy += more.busy;
}

/* A merged step's time is shared among those that it does, by their work. */
static void record_stint(Diary *diary, const Step *step, Stint stint) {
    if (!step->merged[0]) {
        widen(&diary->stints[step->source], stint);
        return;
    }
    double work[] = {step_work(step->merged[0]), step_work(step->merged[1])};
    for (int i = 0; i < 2; i++)
        record_stint(diary, step->merged[i],
                     (Stint){stint.start, stint.end, stint.busy * work[i] / (work[0] + work[1])});
}

void timeline_record(void *context, int worker, const Step *step, int64_t cells, double start,
                     double end) {
    (void)cells;
    Timeline *timeline = context;
    Diary *diary = timeline->workers[worker];
    record_stint(diary, step, (Stint){start, end, end - start});
    if (!timeline->keeps_events)
        return;
    diary->is_full = diary->event_count == MOST_EVENTS / timeline->ledger->hardware.threads;
    if (!diary->is_full)
        diary->events[diary->event_count++] = (Event){step_name(step), start, end};
}

static void share_stretch(Timeline *timeline, const Stint *steps, int first, int end, Stint whole) {
    for (int index = first; index < end; index++) {
        if (timeline->steps[index].kind == STEP_ELEMENT)
            continue;
        Measures *measures = &ledger_account(timeline->ledger, &timeline->steps[index])->measures;
        double seconds = (whole.end - whole.start) * ratio_of(steps[index].busy, whole.busy);
        measures->seconds += seconds;
        measures->waiting +=
            fmax(seconds - steps[index].busy / timeline->ledger->hardware.threads, 0);
    }
}

void timeline_end_batch(Timeline *timeline, StepList sources) {
    int count = sources.count;
    timeline->steps = sources.items;
    Stint *steps = timeline->workers[0]->stints;
    for (int worker = 1; worker < timeline->ledger->hardware.threads; worker++) {
        for (int index = 0; index < count; index++) {
            widen(&steps[index], timeline->workers[worker]->stints[index]);
            timeline->workers[worker]->stints[index] = (Stint){0};
        }
    }
    Stint stretch = {0};
    int first = 0;
    for (int index = 0; index < count; index++) {
        if (steps[index].start >= stretch.end) {
            share_stretch(timeline, steps, first, index, stretch);
            first = index;
            stretch = (Stint){0};
        }
        widen(&stretch, steps[index]);
    }
    share_stretch(timeline, steps, first, count, stretch);
    for (int index = 0; index < count; index++)
        steps[index] = (Stint){0};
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
    int threads = timeline->ledger->hardware.threads;
    double origin = INFINITY;
    for (int worker = 0; worker < threads; worker++)
        if (timeline->workers[worker]->event_count)
            origin = fmin(origin, timeline->workers[worker]->events[0].start);
    Json events = json_array(json, "traceEvents");
    for (int worker = 0; worker < threads; worker++) {
        const Diary *diary = timeline->workers[worker];
        json_string(json_object(add_event(events, "M", "thread_name", worker), "args"), "name",
                    text_format(json.arena, "worker %d%s", worker,
                                diary->is_full ? " (its first pieces of work only)" : ""));
        for (const Event *at = diary->events; at < diary->events + diary->event_count; at++) {
            Json event = add_event(events, "X", at->name, worker);
            json_number(event, "ts", microseconds(at->start - origin));
            json_number(event, "dur", microseconds(at->end - at->start));
        }
    }
}
