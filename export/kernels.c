#include "export/kernels.h"

#include <pthread.h>

#include "base/numbers.h"
#include "export/survey.h"
#include "standalone/sources.h"
#include "standalone/table.h"

static void note_routine(Node *node, void *job) {
    if (op_is(node->op, ROUTINE))
        ((Export *)job)->uses_routine[node->op][node->type == LK_F64] = true;
    if (node->op == OP_CALL && node->call->callee->is_built_in)
        function_visit(node->call->callee, note_routine, job);
}

static void add_kernel(Export *job, int level, uint64_t identity, const Function *kernel) {
    const char *symbol =
        kernel ? text_format(job->arena, "%s.%d.%s", job->prefix, job->kernels.count, kernel->name)
               : NULL;
    PUSH(job->arena, job->kernels, (ExportedKernel){level, identity, kernel, .symbol = symbol});
    if (!kernel)
        return;
    function_visit(kernel, note_routine, job);
    function_visit(as_written(kernel), note_routine, job);
}

/* This also shows which math routines the program's constants need. */
static const lk_program *compile_copy(Export *job, int level) {
    const lk_program *program = job->program;
    lk_compile_options options = {.math = job->math,
                                  .defines = program->defines.items,
                                  .define_count = program->defines.count};
    memset(math_was_evaluated, 0, sizeof math_was_evaluated);
    lk_status status = compile_sources(
        program->engine, (SourceFiles){program->sources.items, program->sources.count}, options,
        &job->copies[level]);
    if (status)
        error_throw(job->arena->error, status, NOWHERE, "%s", lk_last_error());
    for (int op = 0; op < OP_COUNT; op++)
        for (int is_wide = 0; is_wide < 2; is_wide++)
            job->uses_routine[op][is_wide] |= math_was_evaluated[op][is_wide];
    return job->copies[level];
}

static void list_kernels(Export *job, int level) {
    const lk_program *program = compile_copy(job, level);
    survey_plans(job, level);
    for (int i = 0; i < program->kernels.count; i++)
        if (kernel_identity(program, program->kernels.items[i]) == (uint64_t)i + 1)
            add_kernel(job, level, (uint64_t)i + 1, program->kernels.items[i]);
    for (const Derived *each = program->derived.latest; each; each = each->next)
        add_kernel(job, level, derivation_identity(program, &each->derivation), each->kernel);
}

/* ---- Compiling, on the engine's threads ---- */

typedef struct Compiler {
    Export *job;
    pthread_mutex_t lock; /* over the job's arena and error */
    StopFlag stop;
} Compiler;

typedef struct Item {
    Export *job;
    ExportedKernel *exported;
    Arena arena;
} Item;

static void compile_kernel(void *context) {
    Item *item = context;
    ExportedKernel *exported = item->exported;
    exported->object =
        jit_compile_object(&item->arena, exported->kernel, cpu_code_options(&(lk_run_options){0}),
                           item->job->target->levels[exported->level].target, exported->symbol);
}

static void keep_object(void *context) {
    const Item *item = context;
    Object *object = &item->exported->object;
    object->bytes = arena_copy(item->job->arena, object->bytes, object->size);
}

static void do_item(void *context, int pass, int index, int worker) {
    (void)pass, (void)worker;
    Compiler *compiler = context;
    Error own = {0}, *shared = compiler->job->arena->error;
    Item item = {compiler->job, &compiler->job->kernels.items[index], {.error = &own}};
    if (!item.exported->kernel)
        return;
    lk_status status = error_try(&own, compile_kernel, &item);
    pthread_mutex_lock(&compiler->lock);
    status = status ? error_set(shared, status, item.exported->kernel->place, "%s", own.cause)
                    : error_try(shared, keep_object, &item);
    pthread_mutex_unlock(&compiler->lock);
    stop_flag_raise(&compiler->stop, status);
    arena_free(&item.arena);
}

static void compile_side_by_side(Export *job) {
    Error *error = job->arena->error;
    const Machine *machine = job->program->engine->machine;
    Compiler compiler = {job, .lock = PTHREAD_MUTEX_INITIALIZER};
    Pass pass = {job->kernels.count, .shares = (int)least(machine->threads, job->kernels.count)};
    Team *team = error_need(error, team_create(machine->pool, machine->threads));
    bool has_run = team_run(team, &pass, 1, do_item, &compiler, &compiler.stop);
    team_free(team);
    if (!has_run)
        error_throw(error, LK_ERROR_MEMORY, NOWHERE, "a thread to compile on could not be started");
    if (compiler.stop)
        error_rethrow(error);
}

void compile_kernels(Export *job) {
    for (int level = 0; job->target->levels[level].target; level++)
        list_kernels(job, level);
    FOR_EACH (plan, job->program->plans)
        function_visit(plan->function, note_routine, job);
    compile_side_by_side(job);
}
