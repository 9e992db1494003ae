/* What an engine's runs on the CPU share: threads, compiled code and memory. */
#pragma once

#include "graph/cost.h"
#include "ir/code.h"
#include "threads/pool.h"
#include "threads/topology.h"

typedef struct Machine {
    Topology topology;
    int threads;
    int compilers; /* threads that may compile side by side */
    Pool *pool;
    CodeProvider provider;
    struct Store *store;
} Machine;

/* Null when memory runs out. */
Machine *machine_new(const lk_engine_options *options, CodeProvider provider);
void machine_free(Machine *machine);
/* What the cost model knows of it, for a run with these options. */
Processor machine_processor(const Machine *machine, const lk_run_options *options);

CodeOptions cpu_code_options(const lk_run_options *options);
