#include "runtime/inquiry.h"

#include <string.h>

#include "cpu/cpu.h"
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

void inquiry_enter(Tap *tap, const Step *steps, int count, int times) {
    for (int index = 0; index < count; index++) {
        const Step *step = &steps[index];
        Scheduling scheduling = {.times = times};
        if (step->binding)
            scheduling =
                (Scheduling){cpu_shares(tap->inner, step), cpu_rewrites(tap->inner, step), times};
        ledger_enter(&((Inquiry *)tap)->ledger, step, index, scheduling);
    }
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
