/* Stands in for jit/jit.c and ir/sleef.c: all code is looked up in the exported table. */
#include "standalone/loading.h"

#include <string.h>

#include "base/memory.h"
#include "jit/processors.h"
#include "runtime/api.h"
#include "standalone/sources.h"
#include "threads/fork.h"

struct Jit {
    const lk_program *program;
    const Level *level;
    Code *codes; /* for each of the level's kernels */
};

static Routines routines; /* shared by all tables, which only add to it */
static _Thread_local bool has_declined;

/* ---- What the runtime calls ---- */

static int vector_bytes(void) {
    return math_has_fma() ? target_host_vector_bytes() : 16;
}

static int find_kernel(const Level *level, uint64_t identity) {
    for (int i = 0; i < level->kernel_count; i++)
        if (level->kernels[i].identity == identity)
            return i;
    return -1;
}

static bool admits(void *context, const Derivation *derivation) {
    const Jit *jit = context;
    int index = find_kernel(jit->level, derivation_identity(jit->program, derivation));
    has_declined |= index < 0;
    return index >= 0 && jit->level->kernels[index].entry;
}

static const Code *code_for(void *context, Error *error, const Function *kernel,
                            CodeOptions options) {
    (void)options;
    const Jit *jit = context;
    int index = find_kernel(jit->level, kernel_identity(jit->program, kernel));
    if (index < 0)
        error_throw(error, LK_ERROR_INTERNAL, NOWHERE, "the library has no code for '%s'",
                    kernel->name);
    return &jit->codes[index];
}

Jit *jit_new(const lk_engine_options *options) {
    (void)options;
    return memory_new(sizeof(Jit));
}

void jit_free(Jit *jit) {
    if (jit)
        memory_free(jit->codes);
    memory_free(jit);
}

CodeProvider jit_provider(Jit *jit) {
    return (CodeProvider){code_for, jit, .lanes = vector_bytes() / 4};
}

void jit_forget(Jit *jit, const Function *kernel) {
    (void)jit, (void)kernel;
}

static MathRoutine *routine_at(size_t slot) {
    return (MathRoutine *)((char *)&routines + slot);
}

MathRoutine math_routine(Op op, Type type, int bytes, lk_math math) {
    return *routine_at(math_slot(op, type, bytes, math));
}

/* ---- Loading ---- */

static bool add_routines(Table *table, const Level *level) {
    if (!routines.zero_row)
        routines_start(&routines);
    if (table->math_image && !math_image_link(table->math_image))
        return false;
    table->math_image = NULL; /* other threads may be about to run its code */
    for (int i = 0; i < level->routine_count; i++) {
        MathRoutine *slot = routine_at((size_t)level->routines[i].slot);
        if (!*slot) /* other threads' code may be reading it */
            *slot = level->routines[i].routine;
    }
    return true;
}

static bool take_level(Jit *jit, const Table *table) {
    const Level *level = table->levels;
    while (level->vector_bytes > vector_bytes())
        level++;
    jit->level = level;
    jit->codes = memory_new(sizeof(Code) * (size_t)level->kernel_count);
    for (int i = 0; jit->codes && i < level->kernel_count; i++) {
        jit->codes[i] = (Code){level->kernels[i].entry, .routines = &routines};
        memcpy((char *)&jit->codes[i] + TRAITS_START, level->kernels[i].traits, TRAITS_BYTES);
    }
    return jit->codes;
}

static lk_status compile(Table *table, lk_engine *engine, lk_program **program) {
    Jit *jit = engine->jit;
    if (!take_level(jit, table))
        return api_out_of_memory();
    fork_lock();
    bool has_routines = add_routines(table, jit->level);
    fork_unlock();
    if (!has_routines)
        return api_fail(LK_ERROR_UNAVAILABLE, "the system refused to link the math built-ins");
    lk_compile_options options = {.math = (lk_math)table->math,
                                  .defines = table->defines,
                                  .define_count = table->define_count};
    lk_status status = compile_sources(engine, (SourceFiles){table->sources, table->source_count},
                                       options, program);
    if (status)
        return status;
    jit->program = *program;
    (*program)->derived.admits = admits;
    (*program)->derived.context = jit;
    return LK_OK;
}

/* Of several threads' programs, the first that comes here stays. */
static lk_program *share(Table *table, lk_program *made) {
    fork_lock();
    if (made && !table->program)
        table->program = program_hold(made);
    lk_program *program = table->program ? program_hold(table->program) : NULL;
    fork_unlock();
    lk_program_free(made);
    return program;
}

lk_status table_load(Table *table, lk_program **program) {
    if ((*program = share(table, NULL)))
        return LK_OK;
    if (table->interface != CODE_INTERFACE)
        return api_fail(LK_ERROR_INTERNAL, "'%s' was exported for another build of the executor",
                        table->sources->name);
    lk_engine *engine = NULL;
    lk_status status = lk_engine_create(NULL, &engine);
    status = status ? status : compile(table, engine, program);
    lk_engine_free(engine);
    if (!status)
        *program = share(table, *program);
    return status;
}

void table_unload(Table *table) {
    fork_lock();
    lk_program *program = table->program;
    table->program = NULL;
    fork_unlock();
    lk_program_free(program);
}

void table_begin_execution(void) {
    has_declined = false;
}

lk_status table_report(lk_run *run, lk_report *report) {
    lk_status status = lk_run_report(run, report);
    if (!status && has_declined)
        report->fallback_reason = "an optimisation was left out, since no kernel was exported for "
                                  "it: give arguments like these to `lockstep export`";
    return status;
}
