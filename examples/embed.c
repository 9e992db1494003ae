/* Runs a stencil on the host's own memory. Build: cc embed.c $(pkg-config --cflags --libs lockstep)
 */
#include <lockstep.h>
#include <stdio.h>

static const char source[] = "kernel blur(u: f32[n] clamp) -> f32 over (i: n) {\n"
                             "    return (u[i - 1] + 2 * u[i] + u[i + 1]) / 4;\n"
                             "}\n"
                             "plan smooth(u: f32[n], steps: i32) -> u {\n"
                             "    for t in 0..steps { u = blur(u); }\n"
                             "}\n";

int main(void) {
    float spike[5] = {0, 0, 16, 0, 0};
    float out[5] = {0};
    lk_engine *engine = NULL;
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    bool failed = lk_engine_create(NULL, &engine) ||
                  lk_compile(engine, source, sizeof source - 1, NULL, &program) ||
                  lk_program_plan(program, "smooth", &plan) || lk_run_create(plan, NULL, &run) ||
                  lk_run_set(run, "u", &(lk_view){LK_F32, 1, {5}, spike}) ||
                  lk_run_set_number(run, "steps", 2) ||
                  lk_run_set_output(run, "u", &(lk_view){LK_F32, 1, {5}, out}) ||
                  lk_run_execute(run);
    if (failed)
        (void)fprintf(stderr, "%s\n", lk_last_error());
    else
        printf("%g %g %g %g %g\n", out[0], out[1], out[2], out[3], out[4]);
    lk_run_free(run);
    lk_program_free(program);
    lk_engine_free(engine);
    return failed;
}
