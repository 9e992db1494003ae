#include "runtime/diagnostic.h"

#include <string.h>

#include "backends/cpu/cpu.h"
#include "runtime/api.h"

lk_status diagnostic_check(const lk_run *run, const char *command, bool needs_data,
                           lk_findings **findings) {
    if (findings)
        *findings = NULL;
    if (!run || !findings)
        return api_fail(LK_ERROR_USAGE, "lk_run_%s: '%s' is null", command,
                        run ? "findings" : "run");
    lk_backend backend = run->options.backend;
    bool takes_gpu = strcmp(command, "profile") == 0;
    if (backend == LK_BACKEND_REFERENCE || (backend == LK_BACKEND_WEBGPU && !takes_gpu))
        return api_fail(LK_ERROR_UNAVAILABLE, "%s works on the cpu %s only", command,
                        takes_gpu ? "and webgpu backends" : "backend");
    return run_check_arguments(run, needs_data);
}

/* Each account is of one of the user's kernels, and is shared among threads as what ran for it is.
 */
static void enter_step(Proxy *proxy, const Graph *graph, const Step *step, int shares) {
    const Step *source = &graph->sources.items[step->source];
    if (step->merged[0]) {
        enter_step(proxy, graph, step->merged[0], shares);
        enter_step(proxy, graph, step->merged[1], shares);
    } else if (step->kind != STEP_ELEMENT && !step->is_added) {
        costs_add_step(&((Diagnostic *)proxy)->costs, source, step->source,
                       (Scheduling){shares, source->binding && cpu_rewrites(proxy->inner, source),
                                    graph->times});
    }
}

void diagnostic_add_graph(Proxy *proxy, const Graph *graph) {
    link_steps(graph->sources);
    FOR_EACH (step, graph->steps)
        enter_step(proxy, graph, step, step->binding ? cpu_shares(proxy->inner, step) : 0);
    link_steps(graph->steps);
}

void diagnostic_renew_backend(Diagnostic *diagnostic) {
    lk_run *run = diagnostic->run;
    Backend *backend = error_need(
        &run->error, cpu_new(run->engine->machine, &run->options, &run->error, &run->stop));
    if (diagnostic->proxy.inner)
        diagnostic->proxy.inner->destroy(diagnostic->proxy.inner);
    diagnostic->proxy = proxy_new(backend);
}

void diagnostic_open(Diagnostic *diagnostic, lk_run *run) {
    diagnostic->run = run;
    diagnostic->arena.error = diagnostic->scratch.error = &run->error;
    diagnostic_renew_backend(diagnostic);
    diagnostic->json = (Json){error_need(&run->error, cJSON_CreateObject()), &diagnostic->arena};
    diagnostic->costs =
        (PlanCosts){&diagnostic->arena, &diagnostic->scratch,
                    machine_processor(run->engine->machine, &run->options),
                    .unit = jit_vector_unit(&diagnostic->arena, cpu_code_options(&run->options))};
    diagnostic->bottlenecks =
        (Bottlenecks){&diagnostic->costs, .processor = diagnostic->costs.processor};
}

void diagnostic_close(Diagnostic *diagnostic) {
    if (diagnostic->proxy.inner)
        diagnostic->proxy.inner->destroy(diagnostic->proxy.inner);
    cJSON_Delete(diagnostic->json.item);
    arena_free(&diagnostic->arena);
    arena_free(&diagnostic->scratch);
}

lk_status diagnostic_try(lk_run *run, void (*body)(void *context), void *context) {
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    lk_status status = error_try(&run->error, body, context);
    float_mode_restore(mode);
    return status ? api_report(&run->error) : LK_OK;
}
