/* The engine behind the public handle. */
#pragma once

#include "cpu/machine.h"

struct lk_engine {
    atomic_int holders;
    lk_engine_options options; /* with its own copies of the texts */
    Machine *machine;
    _Atomic(struct Gpu *) gpu; /* null until a run needs it */
};

lk_engine *engine_hold(lk_engine *engine);
