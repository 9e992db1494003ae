/* The CPU backend's entry points, while only the reference interpreter exists to serve them. */
#include "base/memory.h"
#include "cpu/cpu.h"
#include "ir/print.h"
#include "plan/reference.h"

Backend *cpu_new(Machine *machine, const lk_run_options *options, Error *error, StopFlag *stop) {
    (void)machine, (void)options;
    return reference_new(error, stop);
}

CodeOptions cpu_code_options(const lk_run_options *options) {
    return (CodeOptions){options->lanes, !(options->disabled & LK_ROW_GROUPS)};
}

Jit *jit_new(const lk_engine_options *options) {
    (void)options;
    return memory_new(1);
}

void jit_free(Jit *jit) {
    memory_free(jit);
}

void jit_forget(Jit *jit, const Function *kernel) {
    (void)jit, (void)kernel;
}

void jit_list(Text *text, const Function *kernel, CodeOptions options, lk_listing listing,
              const char *target) {
    (void)options, (void)listing, (void)target;
    print_function(text, kernel, NULL, NULL);
}
