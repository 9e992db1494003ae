#include "diagnose/tap.h"

static Backend *inner_of(Backend *backend) {
    Backend *inner = ((Tap *)backend)->inner;
    inner->replaying = backend->replaying;
    return inner;
}

static void begin(Backend *backend, Result *results, int count) {
    Backend *inner = inner_of(backend);
    inner->wants_replay = false;
    backend->target = inner->target;
    inner->memory_limit = backend->memory_limit;
    inner->begin(inner, results, count);
}

static void run(Backend *backend, Graph *graph) {
    Tap *tap = (Tap *)backend;
    if (tap->before)
        tap->before(tap, graph);
    tap->inner->run(inner_of(backend), graph);
    if (tap->after)
        tap->after(tap, graph);
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    Backend *inner = inner_of(backend);
    inner->read(inner, value, first, count, into);
}

static void deliver(Backend *backend) {
    Backend *inner = inner_of(backend);
    inner->deliver(inner);
}

static void drop(Backend *backend, Value *value) {
    Backend *inner = inner_of(backend);
    inner->drop(inner, value);
}

static void end(Backend *backend) {
    Backend *inner = inner_of(backend);
    inner->end(inner);
    backend->wants_replay = inner->wants_replay;
}

static void report(Backend *backend, lk_report *into) {
    Backend *inner = inner_of(backend);
    inner->report(inner, into);
}

Tap tap_new(Backend *inner) {
    return (Tap){{inner->batch_steps, begin, run, read_elements, deliver, drop, end,
                  .report = report, .takes = inner->takes, .target = inner->target},
                 .inner = inner};
}
