/* What an engine's runs on the CPU share: threads, compiled code and memory. */
#pragma once

#include "jit/jit.h"
#include "threads/pool.h"
#include "threads/topology.h"

typedef struct Machine {
    Topology topology;
    int threads;
    Pool *pool;
    Jit *jit;
    struct Store *store;
} Machine;

/* Null when memory runs out. */
Machine *machine_new(const lk_engine_options *options);
void machine_free(Machine *machine);
