#include "cpu/machine.h"

#include "base/memory.h"
#include "cpu/store.h"

Machine *machine_new(const lk_engine_options *options) {
    Machine *machine = memory_new(sizeof *machine);
    if (!machine)
        return NULL;
    machine->topology = topology_read();
    machine->threads = options->threads ? options->threads : machine->topology.threads;
    machine->pool = pool_create(
        (PoolOptions){machine->threads, options->openmp, options->lend, options->lend_context});
    machine->jit = jit_new(options);
    int64_t limit = machine->topology.memory;
    if (options->memory_limit && options->memory_limit < (uint64_t)limit)
        limit = (int64_t)options->memory_limit;
    machine->store = store_new(limit);
    if (machine->pool && machine->jit && machine->store)
        return machine;
    machine_free(machine);
    return NULL;
}

void machine_free(Machine *machine) {
    if (!machine)
        return;
    if (machine->pool)
        pool_free(machine->pool);
    jit_free(machine->jit);
    store_release(machine->store);
    memory_free(machine);
}
