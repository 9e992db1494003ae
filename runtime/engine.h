/* The engine behind the public handle. */
#pragma once

#include "backends/cpu/machine.h"
#include "jit/jit.h"

struct lk_engine {
    atomic_int holders;
    lk_engine_options options; /* with its own copies of the texts */
    Jit *jit;
    Machine *machine;
    _Atomic(struct Gpu *) gpu; /* null until a run needs it */
};

lk_engine *engine_hold(lk_engine *engine);
