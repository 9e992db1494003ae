#include "runtime/inquiry.h"

#include <string.h>

#include "backends/cpu/cpu.h"
#include "runtime/api.h"

lk_status inquiry_check(const lk_run *run, const char *command, bool needs_data,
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
static void enter_step(Tap *tap, const Graph *graph, const Step *step, int shares) {
    const Step *source = &graph->sources.items[step->source];
    if (step->merged[0]) {
        enter_step(tap, graph, step->merged[0], shares);
        enter_step(tap, graph, step->merged[1], shares);
    } else if (step->kind != STEP_ELEMENT && !step->is_added) {
        ledger_enter(&((Inquiry *)tap)->ledger, source, step->source,
                     (Scheduling){shares, source->binding && cpu_rewrites(tap->inner, source),
                                  graph->times});
    }
}

void inquiry_enter(Tap *tap, const Graph *graph) {
    link_steps(graph->sources);
    FOR_EACH (step, graph->steps)
        enter_step(tap, graph, step, step->binding ? cpu_shares(tap->inner, step) : 0);
}

void inquiry_renew_backend(Inquiry *inquiry) {
    lk_run *run = inquiry->run;
    Backend *backend = error_need(
        &run->error, cpu_new(run->engine->machine, &run->options, &run->error, &run->stop));
    if (inquiry->tap.inner)
        inquiry->tap.inner->destroy(inquiry->tap.inner);
    inquiry->tap = tap_new(backend);
}

void inquiry_open(Inquiry *inquiry, lk_run *run) {
    Machine *machine = run->engine->machine;
    const int64_t *cache = machine->topology.cache;
    int wanted = run->options.threads;
    inquiry->run = run;
    inquiry->arena.error = inquiry->scratch.error = &run->error;
    inquiry_renew_backend(inquiry);
    inquiry->tap.after = inquiry_enter;
    inquiry->json = (Json){error_need(&run->error, cJSON_CreateObject()), &inquiry->arena};
    inquiry->ledger =
        (Ledger){&inquiry->arena,
                 &inquiry->scratch,
                 {wanted && wanted < machine->threads ? wanted : machine->threads,
                  {cache[0], cache[1], cache[2]}},
                 .unit = jit_vector_unit(&inquiry->arena, cpu_code_options(&run->options))};
}

void inquiry_close(Inquiry *inquiry) {
    if (inquiry->tap.inner)
        inquiry->tap.inner->destroy(inquiry->tap.inner);
    cJSON_Delete(inquiry->json.item);
    arena_free(&inquiry->arena);
    arena_free(&inquiry->scratch);
}

lk_status inquiry_try(lk_run *run, void (*body)(void *context), void *context) {
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    lk_status status = error_try(&run->error, body, context);
    float_mode_restore(mode);
    return status ? api_report(&run->error) : LK_OK;
}
