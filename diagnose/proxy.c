#include "diagnose/proxy.h"

static Backend *inner_of(Backend *backend) {
    Backend *inner = ((Proxy *)backend)->inner;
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
    Proxy *proxy = (Proxy *)backend;
    if (proxy->before)
        proxy->before(proxy, graph);
    proxy->inner->run(inner_of(backend), graph);
    if (proxy->after)
        proxy->after(proxy, graph);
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

Proxy proxy_new(Backend *inner) {
    return (Proxy){{inner->batch_steps, begin, run, read_elements, deliver, drop, end,
                    .report = report, .takes = inner->takes, .target = inner->target},
                   .inner = inner};
}
