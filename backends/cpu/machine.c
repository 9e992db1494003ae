#include "backends/cpu/machine.h"

#include "backends/cpu/store.h"
#include "base/memory.h"

Machine *machine_new(const lk_engine_options *options, CodeProvider provider) {
    Machine *machine = memory_new(sizeof *machine);
    if (!machine)
        return NULL;
    machine->topology = topology_read();
    machine->threads = options->threads ? options->threads : machine->topology.threads;
    machine->pool = pool_create(
        (PoolOptions){machine->threads, options->openmp, options->lend, options->lend_context});
    /* Lent threads may have stacks too small for LLVM. */
    machine->compilers =
        options->lend ? 1 : (int)least(machine->threads, machine->topology.threads);
    machine->provider = provider;
    int64_t limit = machine->topology.memory;
    if (options->memory_limit && options->memory_limit < (uint64_t)limit)
        limit = (int64_t)options->memory_limit;
    machine->store = store_new(limit);
    if (machine->pool && machine->store)
        return machine;
    machine_free(machine);
    return NULL;
}

void machine_free(Machine *machine) {
    if (!machine)
        return;
    if (machine->pool)
        pool_free(machine->pool);
    store_release(machine->store);
    memory_free(machine);
}

Processor machine_processor(const Machine *machine, const lk_run_options *options) {
    const int64_t *cache = machine->topology.cache;
    Processor processor = {options->threads ? (int)least(options->threads, machine->threads)
                                            : machine->threads,
                           machine->topology.threads, .cache = {cache[0], cache[1], cache[2]},
                           .pace = 1, .memory_pace = 1};
#if defined(__x86_64__)
    processor.has_near_l3 = __builtin_cpu_is("amd");
    /* Zen cores add beside their multiplies. Zen 5 is known by this feature, and is twice as wide.
     */
    if (__builtin_cpu_is("amd")) {
        processor.pace = __builtin_cpu_supports("avx512vp2intersect") ? 2.5 : 1.5;
        processor.memory_pace = 4 * processor.pace / 3;
    }
#endif
    return processor;
}

CodeOptions cpu_code_options(const lk_run_options *options) {
    return (CodeOptions){options->lanes, !(options->disabled & LK_ROW_GROUPS),
                         .transposes = !(options->disabled & LK_REWRITES)};
}
