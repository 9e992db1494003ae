/* A backend that passes everything on to another, and lets a listener see each batch. */
#pragma once

#include "plan/backend.h"

typedef struct Tap Tap;
struct Tap {
    Backend backend;
    Backend *inner; /* which the tap does not own */
    /* Each may be null, and may throw. */
    void (*before)(Tap *tap, const Graph *graph);
    void (*after)(Tap *tap, const Graph *graph);
};

Tap tap_new(Backend *inner);
