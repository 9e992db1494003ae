/* The engine behind the public handle. */
#pragma once

#include "backends/cpu/machine.h"
#include "jit/jit.h"
#include "runtime/services.h"

struct lk_engine {
    atomic_int holders;
    lk_engine_options options; /* with its own copies of the texts */
    Jit *jit;
    Machine *machine;
    const Services *services;
    _Atomic(struct Gpu *) gpu; /* null until a run needs it */
};

lk_engine *engine_hold(lk_engine *engine);
