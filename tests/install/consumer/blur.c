/* Runs a stencil through the installed library, and checks it. Valid as C and as C++. */
#include <lockstep.h>
#include <stdio.h>
#include <string.h>

/* The exponential is there because it is found in SLEEF at run time. */
static const char source[] = "kernel blur(u: f32[n] wrap) -> f32 over (i: n) {\n"
                             "    return (u[i - 1] + u[i + 1]) / 2 * exp(0 * u[i]);\n"
                             "}\n";

int main(void) {
    float values[] = {0, 4, 0, 8};
    const float expected[] = {6, 0, 6, 0};
    lk_view u = {LK_F32, 1, {4}, values}, result;
    lk_engine *engine = NULL;
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    if (lk_engine_create(NULL, &engine) ||
        lk_compile(engine, source, strlen(source), NULL, &program) ||
        lk_program_plan(program, "blur", &plan) || lk_run_create(plan, NULL, &run) ||
        lk_run_set(run, "u", &u) || lk_run_execute(run) || lk_run_result(run, "result", &result)) {
        fprintf(stderr, "%s\n", lk_last_error());
        return 1;
    }
    int wrong = strcmp(lk_version(), LK_VERSION) != 0;
    for (int i = 0; i < 4; i++)
        wrong |= ((const float *)result.data)[i] != expected[i];
    lk_run_free(run);
    lk_program_free(program);
    lk_engine_free(engine);
    return wrong;
}
