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

/* Each account is of one of the user's kernels. */
static void enter_step(PlanCosts *costs, const Graph *graph, const Step *step, bool is_rewritten) {
    if (step->merged[0]) {
        enter_step(costs, graph, step->merged[0], false);
        enter_step(costs, graph, step->merged[1], false);
    } else if (step->kind != STEP_ELEMENT && !step->is_added) {
        costs_add_step(costs, &graph->sources.items[step->source], step->source,
                       (Scheduling){is_rewritten, graph->times});
    }
}

void diagnostic_add_graph(Proxy *proxy, const Graph *graph) {
    link_steps(graph->sources);
    for (int index = 0; index < graph->steps.count; index++)
        enter_step(&((Diagnostic *)proxy)->costs, graph, &graph->steps.items[index],
                   cpu_schedules(proxy->inner)[index].is_rewritten);
    link_steps(graph->steps);
}

void diagnostic_add_bottlenecks(Proxy *proxy, const Graph *graph) {
    bottlenecks_add_graph(&((Diagnostic *)proxy)->bottlenecks, graph, cpu_schedules(proxy->inner));
}

void diagnostic_renew_backend(Diagnostic *diagnostic) {
    lk_run *run = diagnostic->run;
    Backend *backend = error_need(
        &run->error, cpu_new(run->engine->machine, &run->options, &run->error, &run->stop));
    if (diagnostic->proxy.inner)
        diagnostic->proxy.inner->destroy(diagnostic->proxy.inner);
    cpu_describe(backend);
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
    diagnostic->bottlenecks = (Bottlenecks){.costs = &diagnostic->costs};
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
