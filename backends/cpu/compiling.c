/* Gets a graph its machine code: all at once, on the team, or not yet if the graph is so small that
 * the interpreter would finish it long before the compiler. */
#include <math.h>

#include "backends/cpu/executor.h"
#include "backends/cpu/rewrites.h"
#include "base/clock.h"
#include "ir/idioms/rewrite.h"

/* What the interpreter takes for a step, an operation, and a byte of an output, which is copied
 * up to three times. */
static const double STEP_SECONDS = 2e-6, OPERATION_SECONDS = 12e-9, BYTE_SECONDS = 2e-9;
/* A graph with more work in its compiled steps would lose more by running without tiles. */
static const double MOST_UNTILED_WORK = 1e7;

typedef struct Missing {
    const Function *kernel;
    double seconds; /* to interpret its steps in this graph */
} Missing;

typedef struct Needs {
    Executor *executor;
    LIST(Missing) kernels;
    double seconds; /* of all those, or of one that the run is to call over and over */
    double compiled_work;
} Needs;

static CodeOptions code_options(const Executor *executor) {
    CodeOptions options = cpu_code_options(&executor->options);
    options.counts = executor->counter != NULL;
    return options;
}

static const Code *known_code(const Executor *executor, const Function *kernel) {
    FOR_EACH (known, executor->codes)
        if (known->kernel == kernel)
            return known->code;
    return NULL;
}

const Code *code_for(Executor *executor, const Function *kernel) {
    const Code *code = known_code(executor, kernel);
    if (code)
        return code;
    check_stop_flag(executor); /* a plan of many kernels can take long to compile */
    double start = clock_seconds();
    const CodeProvider *provider = &executor->machine->provider;
    code = provider->code_for(provider->context, executor->error, kernel, code_options(executor));
    executor->compile_seconds += clock_seconds() - start;
    PUSH(&executor->lasting, executor->codes, (struct KnownCode){kernel, code});
    return code;
}

static bool take_if_at_hand(Executor *executor, const Function *kernel, double seconds) {
    const CodeProvider *provider = &executor->machine->provider;
    const Code *code = provider->code_at_hand(provider->context, executor->error, kernel,
                                              code_options(executor), seconds);
    if (code)
        PUSH(&executor->lasting, executor->codes, (struct KnownCode){kernel, code});
    return code;
}

/* ---- What is missing ---- */

/* Only a kernel that the plan itself called is interpreted, and as it was written. */
static double seconds_to_interpret(const Graph *graph, const Step *step) {
    const Binding *binding = step->binding;
    double bytes = (double)binding->local_bytes * (double)binding->cells;
    bool is_plain = binding == graph->sources.items[step->source].binding;
    for (int slot = 0; slot < step->count; slot++) {
        is_plain &= !step->values[slot]->planes;
        bytes += slot < step->input_count ? 0 : (double)value_bytes(step->values[slot]);
    }
    return is_plain ? STEP_SECONDS + OPERATION_SECONDS * step_work(step) + BYTE_SECONDS * bytes
                    : INFINITY;
}

/* Null if it has code. */
static Missing *find_missing(Needs *needs, const Function *kernel) {
    Executor *executor = needs->executor;
    if (known_code(executor, kernel))
        return NULL;
    FOR_EACH (missing, needs->kernels)
        if (missing->kernel == kernel)
            return missing;
    if (take_if_at_hand(executor, kernel, 0))
        return NULL;
    PUSH(&executor->arena, needs->kernels, (Missing){kernel, 0});
    return &needs->kernels.items[needs->kernels.count - 1];
}

static void add_step(Needs *needs, const Step *step, double *sum) {
    const Graph *graph = needs->executor->graph;
    const Function *kernel = step->binding->kernel;
    bool is_replaced = is_rewritten(needs->executor, step);
    const Function *forms[] = {is_replaced ? kernel->rewrite->start : kernel,
                               is_replaced ? kernel->rewrite->terms : NULL,
                               is_replaced ? kernel->rewrite->finish : NULL};
    double seconds = 0;
    for (int i = 0; i < COUNT_OF(forms); i++) {
        Missing *missing = forms[i] ? find_missing(needs, forms[i]) : NULL;
        if (missing)
            missing->seconds += seconds =
                needs->executor->may_interpret ? seconds_to_interpret(graph, step) : INFINITY;
    }
    *sum += seconds;
    needs->seconds = fmax(needs->seconds, fmax(*sum, seconds * step->times));
    needs->compiled_work += seconds ? 0 : step_work(step);
}

bool lacks_code(const Executor *executor, const Step *step) {
    const Function *kernel = step->binding->kernel;
    const Rewrite *rewrite = is_rewritten(executor, step) ? kernel->rewrite : NULL;
    return rewrite
               ? !known_code(executor, rewrite->start) || !known_code(executor, rewrite->finish) ||
                     (rewrite->terms && !known_code(executor, rewrite->terms))
               : !known_code(executor, kernel);
}

/* ---- Compiling side by side ---- */

typedef struct Order {
    const Executor *executor;
    const Function *kernel;
    Error error;
} Order;

static void ask_for_code(void *context) {
    Order *order = context;
    const CodeProvider *provider = &order->executor->machine->provider;
    provider->code_for(provider->context, &order->error, order->kernel,
                       code_options(order->executor));
}

/* A failure is met again, and reported, when the run's own thread asks for that kernel. */
static void compile_item(void *context, int pass, int item, int worker) {
    (void)pass, (void)worker;
    const Needs *needs = context;
    Order order = {needs->executor, .kernel = needs->kernels.items[item].kernel};
    error_try(&order.error, ask_for_code, &order);
}

static void compile_together(Needs *needs) {
    Executor *executor = needs->executor;
    int count = needs->kernels.count;
    int shares =
        (int)least(count, least(executor->processor.threads, executor->machine->compilers));
    double start = clock_seconds();
    if (shares > 1)
        team_run(executor->team, &(Pass){count, .shares = shares}, 1, compile_item, needs,
                 executor->stop);
    executor->compile_seconds += clock_seconds() - start;
    FOR_EACH (missing, needs->kernels)
        code_for(executor, missing->kernel);
}

bool obtain_code(Executor *executor) {
    Needs needs = {.executor = executor};
    double sum = 0;
    bool is_whole = true;
    FOR_EACH (step, executor->graph->steps)
        is_whole = is_whole && !(step->binding && lacks_code(executor, step));
    if (is_whole || !executor->machine->provider.code_at_hand)
        return true;
    FOR_EACH (step, executor->graph->steps)
        if (step->binding)
            add_step(&needs, step, &sum);
    if (needs.compiled_work > MOST_UNTILED_WORK ||
        needs.seconds > PATIENCE_SECONDS * needs.kernels.count) {
        compile_together(&needs);
        return true;
    }
    is_whole = true;
    FOR_EACH (missing, needs.kernels)
        is_whole &= take_if_at_hand(executor, missing->kernel, missing->seconds);
    return is_whole;
}
