/* Builds a plan by recording kernel calls, and runs it. */
#include <lockstep.h>
#include <stdio.h>

static const char source[] = "kernel scale(u: f32[n], by: f32) -> f32 over (i: n) {\n"
                             "    return by * u[i];\n"
                             "}\n";

/* Records: for t in 1..6 { u = scale(u, t); } */
static bool record(lk_trace *trace, lk_plan *scale) {
    lk_handle arguments[2];
    bool failed = lk_trace_parameter(trace, "u", LK_F32, 1, &arguments[0]);
    for (int t = 1; t < 6 && !failed; t++) {
        float by = (float)t;
        failed = lk_trace_constant(trace, &(lk_view){LK_F32, .data = &by}, &arguments[1]) ||
                 lk_trace_call(trace, scale, arguments, 2, &arguments[0], 1);
    }
    return !failed && !lk_trace_result(trace, "u", arguments[0]);
}

int main(void) {
    float in[2] = {1, 2};
    float out[2] = {0};
    lk_engine *engine = NULL;
    lk_program *kernels = NULL, *recorded = NULL;
    lk_plan *scale = NULL, *plan = NULL;
    lk_trace *trace = NULL;
    lk_run *run = NULL;
    bool failed =
        lk_engine_create(NULL, &engine) ||
        lk_compile(engine, source, sizeof source - 1, NULL, &kernels) ||
        lk_program_plan(kernels, "scale", &scale) || lk_trace_create(engine, "grow", &trace) ||
        !record(trace, scale) || lk_trace_finish(trace, &recorded) ||
        lk_program_plan(recorded, "grow", &plan) || lk_run_create(plan, NULL, &run) ||
        lk_run_set(run, "u", &(lk_view){LK_F32, 1, {2}, in}) ||
        lk_run_set_output(run, "u", &(lk_view){LK_F32, 1, {2}, out}) || lk_run_execute(run);
    if (failed)
        (void)fprintf(stderr, "%s\n", lk_last_error());
    else
        printf("%g %g\n", out[0], out[1]);
    lk_run_free(run);
    lk_trace_free(trace);
    lk_program_free(recorded);
    lk_program_free(kernels);
    lk_engine_free(engine);
    return failed;
}
