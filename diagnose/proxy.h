/* A backend that passes everything on to another, and lets a listener see each batch. */
#pragma once

#include "plan/backend.h"

typedef struct Proxy Proxy;
struct Proxy {
    Backend backend;
    Backend *inner; /* which the proxy does not own */
    /* Each may be null, and may throw. */
    void (*before)(Proxy *proxy, const Graph *graph);
    void (*after)(Proxy *proxy, const Graph *graph);
};

Proxy proxy_new(Backend *inner);
