#include "runtime/program.h"

#include <fenv.h>
#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "ir/idioms/rewrite.h"
#include "lang/compile.h"
#include "plan/backend.h"
#include "runtime/api.h"

lk_program *program_new(lk_engine *engine, Error *error) {
    lk_program *program = memory_new(sizeof *program);
    if (program)
        *program = (lk_program){1, engine_hold(engine), .arena = {.error = error}};
    return program;
}

lk_program *program_hold(lk_program *program) {
    atomic_fetch_add(&program->holders, 1);
    return program;
}

void program_depend_on(lk_program *program, lk_program *callee) {
    FOR_EACH (known, program->callees)
        if (*known == callee)
            return;
    PUSH(&program->arena, program->callees, callee);
    program_hold(callee);
}

static void forget_code(void *jit, const Function *kernel) {
    jit_forget(jit, kernel);
}

void lk_program_free(lk_program *program) {
    if (!program || atomic_fetch_sub(&program->holders, 1) > 1)
        return;
    Backend *gpu = program->idle_gpu;
    if (gpu)
        gpu->destroy(gpu);
    derived_kernels_free(&program->derived, forget_code, program->engine->jit);
    FOR_EACH (kernel, program->kernels)
        jit_forget(program->engine->jit, *kernel);
    FOR_EACH (callee, program->callees)
        lk_program_free(*callee);
    arena_free(&program->arena);
    lk_engine_free(program->engine);
    memory_free(program);
}

typedef struct Compile {
    lk_program *program;
    Arena scratch;
    const char *source;
    size_t length;
    CompileOptions options;
} Compile;

static void note_forms(lk_program *program, const Function *kernel) {
    Forms forms = forms_of(kernel);
    for (int i = 0; i < forms.count; i++)
        PUSH(&program->arena, program->kernels, forms.of[i]);
    FOR_EACH (variant, kernel->variants)
        note_forms(program, variant->kernel);
    Lowering *lowering = as_written(kernel)->lowering;
    if (!lowering || lowering->forms)
        return;
    lowering->forms = &program->derived;
    if (lowering->thin)
        note_forms(program, lowering->thin);
}

static void note_kernel(Node *node, void *program) {
    const Function *callee = node->op == OP_CALL ? node->call->callee : NULL;
    if (callee && !callee->is_kernel && callee->is_built_in)
        function_visit(callee, note_kernel, program);
    if (!callee || !callee->is_kernel)
        return;
    note_forms(program, callee);
}

static void compile(void *context) {
    Compile *job = context;
    lk_program *program = job->program;
    PUSH(&program->arena, program->sources,
         (Source){text_format(&program->arena, "%s", job->options.name),
                  .text = arena_string(&program->arena, job->source, job->length)});
    job->options.imported = &program->sources;
    FunctionList functions =
        compile_source(&program->arena, &job->scratch, job->source, job->length, job->options);
    for (int i = 0; i < job->options.define_count; i++)
        PUSH(&program->arena, program->defines,
             text_format(&program->arena, "%s", job->options.defines[i]));
    FOR_EACH (function, functions) {
        lk_plan plan = {program, *function, (*function)->is_built_in ? *function : NULL};
        if (plan.function->is_kernel)
            plan = (lk_plan){program, compose_kernel_plan(&program->arena, *function), *function};
        function_visit(plan.function, note_kernel, program);
        PUSH(&program->arena, program->plans, plan);
    }
}

lk_status lk_compile(lk_engine *engine, const char *source, size_t length,
                     const lk_compile_options *options, lk_program **program) {
    API_REQUIRE(program);
    *program = NULL;
    API_REQUIRE(engine);
    API_REQUIRE(source);
    lk_compile_options own;
    if (api_take_struct(&own, sizeof own, options))
        return LK_ERROR_USAGE;
    if ((unsigned)own.math > LK_MATH_STRICT || own.define_count < 0 ||
        (own.define_count && !own.defines))
        return api_fail(LK_ERROR_USAGE,
                        "lk_compile: the options have no valid math mode or list of defines");

    Error error = {0};
    Compile job = {program_new(engine, &error),
                   {.error = &error},
                   source,
                   length,
                   {own.name ? own.name : "<source>", own.math, own.defines, own.define_count,
                    own.find_import, own.context, .read_imports = own.read_imports}};
    if (!job.program)
        return api_out_of_memory();
    fenv_t hosts; /* all of it, as strtod() rounds by the x87's mode */
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    lk_status status = error_try(&error, compile, &job);
    fesetenv(&hosts);
    arena_free(&job.scratch);
    job.program->arena.error = NULL;
    if (status) {
        lk_program_free(job.program);
        return api_report(&error);
    }
    *program = job.program;
    return LK_OK;
}

lk_status lk_program_plan(lk_program *program, const char *name, lk_plan **plan) {
    API_REQUIRE(plan);
    *plan = NULL;
    API_REQUIRE(program);
    Spelling spelling = {.wrong = name};
    FOR_EACH (each, program->plans) {
        if (name ? strcmp(name, each->function->name) == 0 : !each->kernel)
            *plan = each;
        else if (name)
            spelling_consider(&spelling, each->function->name);
    }
    if (*plan)
        return LK_OK;
    return name ? api_fail(LK_ERROR_ARGUMENT, "the program has no plan or kernel called '%s'%s",
                           name, spelling_advice(&spelling))
                : api_fail(LK_ERROR_ARGUMENT,
                           "the program has no plan; add one, or name a kernel to run by itself");
}

lk_plan *lk_program_plan_at(lk_program *program, int index) {
    return program && index >= 0 && index < program->plans.count ? &program->plans.items[index]
                                                                 : NULL;
}

const char *lk_plan_name(const lk_plan *plan) {
    return plan->function->name;
}

bool lk_plan_is_kernel(const lk_plan *plan) {
    return plan->kernel != NULL;
}

static bool describe_port(PortList ports, int index, lk_port *described) {
    for (int i = 0; i <= index && i < ports.count; i++)
        index += ports.items[i].is_imaginary;
    if (index < 0 || index >= ports.count)
        return false;
    const Port *port = &ports.items[index];
    lk_port own = {sizeof own,      port->name,     port_type(port),
                   port_rank(port), port->declared, port->has_default ? port->default_value : NULL,
                   port->streamed};
    api_give_struct(described, &own, sizeof own);
    return true;
}

bool lk_plan_parameter(const lk_plan *plan, int index, lk_port *port) {
    return describe_port(plan->function->parameters, index, port);
}

bool lk_plan_result(const lk_plan *plan, int index, lk_port *port) {
    return describe_port(plan->function->results, index, port);
}
