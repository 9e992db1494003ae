/* lk_run_explain(): walks the plan on a backend that schedules its steps but runs none.
 *
 * Where the plan asks for something that a kernel computes, it gets a guess that takes it once
 * through each loop that waits for the data: a count is half of its kernel's cells, any other
 * number is one, and after the first time that a kernel is asked all are zero. */
#include "backends/cpu/cpu.h"
#include "diagnose/explanation.h"
#include "graph/print.h"
#include "runtime/diagnostic.h"

/* A walk ends here, so that an endless plan still gets its report. */
enum { MOST_STEPS = 1 << 20, GUESSES_PER_STEP = 1 << 10, MOST_PRINTED = 3 };
enum { MOST_COMPILED_STEPS = 1 << 14 };

typedef struct Explaining {
    Diagnostic diagnostic;
    lk_run *run;
    lk_findings **findings;
    Text *text; /* for the graphs, if they are wanted */
    int printed;
    bool only_compiles;
    Walker *walker;
    Result *results;
    int64_t steps, walked, guesses; /* a repeated batch is walked once */
    bool is_cut_short;
    LIST(Place) asked; /* the calls whose results have been guessed */
    const Step *sources;
} Explaining;

static void cut_short(Explaining *state) {
    state->is_cut_short = true;
    error_throw(&state->run->error, LK_ERROR_CANCELLED, NOWHERE, "the walk was cut short");
}

static bool was_asked(const Explaining *state, Place call) {
    FOR_EACH (place, state->asked)
        if (place->source == call.source && place->offset == call.offset)
            return true;
    return false;
}

static void after_batch(Proxy *proxy, const Graph *graph) {
    Explaining *state = (Explaining *)proxy;
    if (!state->only_compiles) {
        diagnostic_add_graph(proxy, graph);
        diagnostic_add_bottlenecks(proxy, graph);
    }
    if (state->text)
        print_graph(state->text, graph);
    state->sources = graph->sources.items;
    state->steps += (int64_t)graph->sources.count * graph->times;
    if ((state->walked += graph->sources.count) >=
            (state->only_compiles ? MOST_COMPILED_STEPS : MOST_STEPS) ||
        (state->text && ++state->printed == MOST_PRINTED))
        cut_short(state);
}

static void guess_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                           void *into) {
    (void)first;
    Explaining *state = (Explaining *)backend;
    if (count > 1) /* an item of a stream, which nobody will look at */
        return;
    const Step *step = value->first_step < 0 ? NULL : &state->sources[value->first_step];
    int64_t cells = 0;
    if (step && !was_asked(state, step->place)) {
        PUSH(&state->diagnostic.arena, state->asked, step->place);
        cells = step->binding ? step->binding->cells : value_elements(step->values[0]);
    }
    int64_t guess =
        type_is_integer(value->type) && type_size(value->type) > 1 ? (cells + 1) / 2 : cells > 0;
    scalar_store(value->type, into, scalar_cast(value->type, LK_I64, (Scalar){guess}));
    if (++state->guesses > GUESSES_PER_STEP * (state->walked + 1))
        cut_short(state);
}

/* Returns what the report should say of the walk. */
static const char *walk_dry(Explaining *state) {
    lk_run *run = state->run;
    Arena *arena = &state->diagnostic.arena;
    const Function *plan = run->plan->function;
    Proxy *proxy = &state->diagnostic.proxy;
    cpu_make_dry(proxy->inner);
    proxy->after = after_batch;
    proxy->backend.read = guess_elements;
    state->results = NEW_ARRAY(arena, Result, plan->results.count);
    for (int i = 0; i < plan->results.count; i++)
        if (!plan->results.items[i].streamed) /* which even a dry run would fill */
            state->results[i].output = run->results[i].output;
    state->walker = error_need(&run->error, walker_new(&run->error));
    Execution execution = {plan,
                           run->arguments,
                           state->results,
                           &proxy->backend,
                           &run->stop,
                           &run->plan->program->derived,
                           .take_item = ignore_item};
    lk_status status = walk(state->walker, &execution);
    atomic_store(&run->stop, 0);
    if (state->is_cut_short)
        return text_format(arena, "The plan goes on: these figures are for its first %lld steps.",
                           (long long)state->steps);
    if (status && status != LK_ERROR_MEMORY && status != LK_ERROR_CANCELLED && state->guesses)
        return text_format(arena,
                           "The data decides how the plan goes on, so these figures stop where a "
                           "guess led to this: %s.",
                           run->error.cause);
    if (status)
        error_rethrow(&run->error);
    return state->guesses ? "The plan uses numbers that its kernels compute. Here a count is half "
                            "of its cells, and a loop that waits for the data ends at once."
                          : NULL;
}

static void explain(void *context) {
    Explaining *state = context;
    Diagnostic *diagnostic = &state->diagnostic;
    lk_run *run = state->run;
    diagnostic_open(diagnostic, run);
    preview_plan(&diagnostic->scratch, run->plan->function, run->arguments, NULL, NULL);
    if (state->text || state->only_compiles) {
        walk_dry(state);
        return;
    }

    Explanation explanation = {run->plan->function->name, &diagnostic->costs,
                               .rewrites_are_on = rewrites_are_on(run), .caveat = walk_dry(state)};
    diagnostic->proxy.backend.report(&diagnostic->proxy.backend, &explanation.report);
    explanation.bottlenecks = worst_bottlenecks(&diagnostic->bottlenecks);
    explanation.buffers = cpu_buffer_count(diagnostic->proxy.inner);
    Texts texts = {{write_explanation(&explanation, diagnostic->json)}};
    texts.of[LK_FORMAT_JSON] = json_print(diagnostic->json);
    *state->findings = findings_new(&run->error, texts);
}

static lk_status try_explaining(Explaining *state) {
    lk_run *run = state->run;
    lk_status status = diagnostic_try(run, explain, state);
    for (int i = 0; state->results && i < run->plan->function->results.count; i++)
        owned_release(state->results[i].owned);
    walker_free(state->walker);
    diagnostic_close(&state->diagnostic);
    return status;
}

lk_status lk_run_explain(lk_run *run, lk_findings **findings) {
    lk_status status = diagnostic_check(run, "explain", false, findings);
    return status ? status : try_explaining(&(Explaining){.run = run, .findings = findings});
}

void list_graphs(lk_run *run, Text *text) {
    if (try_explaining(&(Explaining){.run = run, .text = text}))
        error_rethrow(&run->error);
}

lk_status compile_by_dry_walk(lk_run *run) {
    return try_explaining(&(Explaining){.run = run, .only_compiles = true});
}
